package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.admission.Limiter.Order;
import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.admission.Ticket.Decision;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Priority;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LimiterTest {
  private final Limiter limiter = new Limiter();
  private final MethodLoad load = new MethodLoad();
  private final SharedLimit limit = new SharedLimit(Bounds.of(Admission.adaptive()));
  private final Queue<Call> running = new ArrayDeque<>();

  /** It overflows during each test. */
  private long now = Long.MAX_VALUE - 1_000_000;

  private final class Call extends Ticket {
    final Priority priority;
    Decision decision;

    Call(MethodLoad method, Priority priority, long budgetMillis, boolean hasRequest) {
      super(method, limit, now, MILLISECONDS.toNanos(budgetMillis), hasRequest);
      this.priority = priority;
    }

    @Override
    protected Priority priority() {
      return priority;
    }

    @Override
    protected int cohort() {
      return 0;
    }

    @Override
    protected Object caller() {
      return "caller";
    }

    @Override
    protected void carryOut(Decision made) {
      decision = made;
      if (made == Decision.RUN) {
        running.add(this);
      }
    }

    Call send() {
      if (limiter.tryAdmit(this, now)) {
        carryOut(Decision.RUN);
      } else {
        act(limiter.arrive(this, now));
      }
      return this;
    }

    void end(Result result) {
      running.remove(this);
      act(limiter.end(this, result, now, now));
    }
  }

  @Test
  void aFullQueueShedsALowerPriorityToMakeRoom() {
    set(Admission.concurrency(1).withQueueBound(1));
    send(1000);
    Call low = new Call(load, Priority.LOW, 1000, true).send();

    Call critical = new Call(load, Priority.CRITICAL, 1000, true).send();
    running.element().end(Result.ANSWERED);

    assertThat(low.decision).isEqualTo(Decision.SHED);
    assertThat(critical.decision).isEqualTo(Decision.RUN);
  }

  @Test
  void aWaiterIsNeverShedWhileOneOfALowerPriorityWaits() {
    set(Admission.concurrency(1));
    List<Call> waiting = new ArrayList<>();
    for (int i = 0; i < 4000; i++) {
      pass(2);
      waiting.add(new Call(load, i % 8 == 0 ? Priority.LOW : Priority.CRITICAL, 200, true).send());
      if (i % 4 != 1) {
        running.element().end(Result.ANSWERED);
      }

      if (waiting.stream()
          .anyMatch(call -> call.priority == Priority.LOW && call.decision == null)) {
        assertThat(waiting)
            .filteredOn(call -> call.remaining(now) > MILLISECONDS.toNanos(50))
            .noneMatch(
                call -> call.priority == Priority.CRITICAL && call.decision == Decision.SHED);
      }
      waiting.removeIf(call -> call.decision != null);
    }
  }

  @Test
  void aCallWithTooLittleTimeIsRefusedOnlyWhileOthersAreBeingShed() {
    set(Admission.concurrency(1).withQueueBound(2));
    for (int i = 0; i < 32; i++) {
      Call call = send(1000);
      pass(300);
      call.end(Result.ANSWERED);
    }
    assertThat(send(100).decision).isEqualTo(Decision.RUN);

    for (int i = 0; i < 20; i++) {
      send(1000);
    }

    assertThat(send(100).decision).isEqualTo(Decision.TOO_SHORT);
  }

  @Test
  void aStaleCriticalWaiterStillGoesBeforeFreshOnesOfALowerPriority() {
    set(Admission.concurrency(1));
    for (int i = 0; i < 16; i++) {
      Call call = send(1000);
      pass(i == 0 ? 1 : i * 20);
      call.end(Result.ANSWERED);
    }
    send(1000);
    Call critical = new Call(load, Priority.CRITICAL, 400, true).send();
    new Call(load, Priority.LOW, 420, true).send();
    pass(250);
    new Call(load, Priority.LOW, 1000, true).send();

    running.element().end(Result.ANSWERED);

    assertThat(critical.decision).isEqualTo(Decision.RUN);
  }

  @Test
  void aLeaseLastsWhileTheServerHasNotGotRoundToTheRequest() {
    set(Admission.concurrency(1));
    send(5000);
    Call invited = new Call(load, Priority.NORMAL, 5000, false).send();
    Call behind = send(5000);
    pass(10);
    running.element().end(Result.ANSWERED);

    pass(500);
    act(limiter.takeBackLeases(now));
    assertThat(invited.decision).isEqualTo(Decision.INVITE);
    assertThat(behind.decision).isNull();

    send(5000);
    act(limiter.takeBackLeases(now));
    assertThat(behind.decision).as("once a later call shows that it has").isEqualTo(Decision.RUN);
  }

  @Test
  void theMaximumOfARangeHoldsForAllMethodsTogetherFromTheStart() {
    set(Admission.adaptive().withRange(1, 10));

    for (int i = 0; i < 30; i++) {
      new Call(new MethodLoad(), Priority.NORMAL, 1000, true).send();
    }

    assertThat(running).hasSize(10);
    assertThat(limit.waiting()).isEqualTo(20);
  }

  @Test
  void aLearnedLimitSurvivesNewSettingsAndObeysTheirMinimum() {
    overloadAPoolOfFour(3000);
    int learned = limiter.limitOf(limit, -1);
    assertThat(learned).isBetween(4, 6);

    set(Admission.adaptive().withQueueBound(100));
    assertThat(limiter.limitOf(limit, -1)).isEqualTo(learned);

    set(Admission.adaptive().withRange(12, 50));
    overloadAPoolOfFour(1000);
    assertThat(limiter.limitOf(limit, -1)).isGreaterThanOrEqualTo(12);
  }

  @Test
  void aLimitIsDroppedOnceTheOverloadIsOver() {
    overloadAPoolOfFour(2000);
    while (!running.isEmpty()) {
      running.element().end(Result.ANSWERED);
    }

    pass(1100);
    send(300);

    assertThat(limiter.limitOf(limit, -1)).isEqualTo(-1);
  }

  @Test
  void callsThatHangForEverAreWrittenOffOnceAProbeSucceeds() {
    Queue<Call> hung = new ArrayDeque<>();
    for (int i = 0; i < 500; i++) {
      hung.add(send(300));
      pass(10);
      if (hung.element().remaining(now) <= 0) {
        act(limiter.missed(hung.remove(), now));
      }
    }
    assertThat(running).as("calls that were started").hasSizeLessThan(150);

    running.clear();
    int answered = 0;
    for (int i = 0; i < 100; i++) {
      send(300);
      pass(10);
      for (; !running.isEmpty(); answered++) {
        running.element().end(Result.ANSWERED);
      }
    }

    assertThat(answered).isGreaterThanOrEqualTo(100);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void eventsInAnyOrderNeverPassTheCeilingOrLeakAPermit(long seed) {
    Random random = new Random(seed);
    List<MethodLoad> methods = List.of(load, new MethodLoad());
    List<Call> open = new ArrayList<>();
    for (int event = 0; event < 20_000; event++) {
      if (event % 2500 == 0) {
        set(
            Admission.adaptive()
                .withRange(random.nextBoolean() ? 1 : 40, 40)
                .withQueueBound(random.nextInt(60)));
      }
      pass(random.nextInt(3));
      int choice = open.isEmpty() ? 0 : random.nextInt(10);
      Call call = choice < 4 ? null : open.get(random.nextInt(open.size()));
      switch (choice) {
        case 4, 5 ->
            act(
                call.state == Ticket.State.UNLIMITED
                    ? List.of()
                    : limiter.requestArrived(call, now));
        case 6 ->
            act(random.nextBoolean() ? limiter.missed(call, now) : limiter.takeBackLeases(now));
        case 7, 8, 9 -> {
          open.remove(call);
          call.end(List.of(Result.values()).get(random.nextInt(4)));
        }
        default ->
            open.add(
                new Call(
                        methods.get(random.nextInt(2)),
                        List.of(Priority.values()).get(choice),
                        1 + random.nextInt(200),
                        random.nextBoolean())
                    .send());
      }
      assertThat(limit.running()).isBetween(0, 40);
    }

    open.forEach(call -> call.end(Result.FAILED));

    assertThat(limit.running()).isZero();
    assertThat(limit.waiting()).isZero();
    assertThat(methods).allSatisfy(method -> assertThat(method.inFlight.count()).isZero());
  }

  /** Two calls come each millisecond, and one ends if four are running. Fewer end in proportion. */
  private void overloadAPoolOfFour(int millis) {
    double done = 0;
    for (int i = 0; i < millis; i++) {
      send(300);
      send(300);
      pass(1);
      for (done += Math.min(4, running.size()) / 4.0; done >= 1; done--) {
        running.element().end(Result.ANSWERED);
      }
    }
  }

  private Call send(long budgetMillis) {
    return new Call(load, Priority.NORMAL, budgetMillis, true).send();
  }

  private void set(Admission admission) {
    act(limiter.setBounds(limit, Bounds.of(admission), now));
  }

  private void pass(long millis) {
    now += MILLISECONDS.toNanos(millis);
  }

  private static void act(List<Order> orders) {
    orders.forEach(Order::carryOut);
  }
}
