package io.deadlinebudget.internal.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.admission.Ticket.Decision;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PermitsTest {
  private final Method method = new Method();
  private Permits permits = new Permits(() -> 1, 2);
  private long now = -MILLISECONDS.toNanos(500);

  private final class Call extends Ticket {
    private final List<Decision> decisions = new ArrayList<>();

    Call(Method method, long budgetMillis) {
      super(method, now, MILLISECONDS.toNanos(budgetMillis));
      permits.arrive(this, now);
    }

    @Override
    public void carryOut(Decision decision) {
      decisions.add(decision);
    }

    List<Decision> decisions() {
      permits.decisions().forEach(Permits.Order::carryOut);
      return decisions;
    }

    void runFor(long millis) {
      assertThat(permits.requestArrived(this, now)).isTrue();
      pass(millis);
      permits.finish(this, true, now, now);
    }
  }

  @Test
  void aFullQueueTurnsTheNewcomerAwayUntilAWaiterLeaves() {
    call(1000);
    Call waiter = call(1000);
    call(1000);
    assertThat(call(1000).decisions()).containsExactly(Decision.SHED_OVERLOAD);
    permits.leave(waiter, now);
    assertThat(call(1000).decisions()).isEmpty();
    assertThat(permits.waiting()).isEqualTo(2);
  }

  @Test
  void aSlowRequestLosesItsPermitAndRunsWhenItsTurnComesAgain() {
    Call slow = call(1000);
    assertThat(permits.nanosToReview(now)).as("nobody waits").isEqualTo(Long.MAX_VALUE);
    Call next = call(1000);
    now += permits.nanosToReview(now);
    permits.review(now);
    assertThat(next.decisions()).containsExactly(Decision.INVITE);

    assertThat(permits.requestArrived(slow, now)).isFalse();
    next.runFor(5);
    assertThat(slow.decisions()).containsExactly(Decision.INVITE, Decision.RUN);
  }

  @Test
  void aCallIsRefusedOnlyByTheServiceTimesOfItsOwnMethod() {
    learn(100);
    assertThat(call(50).decisions()).containsExactly(Decision.SHED_CANNOT_FINISH);
    assertThat(new Call(new Method(), 50).decisions()).containsExactly(Decision.INVITE);
  }

  @Test
  void aProbeThatFinishesInTimeClearsTheEstimate() {
    learn(100);
    pass(250);
    Call probe = call(50);
    assertThat(call(50).decisions()).containsExactly(Decision.SHED_CANNOT_FINISH);
    probe.runFor(10);
    assertThat(call(50).decisions()).containsExactly(Decision.INVITE);
  }

  @Test
  void aProbeThatIsLateLeavesTheEstimate() {
    learn(100);
    pass(250);
    call(50).runFor(100);
    assertThat(call(50).decisions()).containsExactly(Decision.SHED_CANNOT_FINISH);
  }

  @Test
  void anEstimateExpiresEvenIfItsProbeHangs() {
    permits = new Permits(() -> 2, 0);
    learn(100);
    pass(250);
    assertThat(call(50).decisions()).containsExactly(Decision.INVITE);
    pass(1000);
    assertThat(call(50).decisions()).containsExactly(Decision.SHED_CANNOT_FINISH);
    pass(30_000);
    assertThat(call(50).decisions()).containsExactly(Decision.INVITE);
  }

  @Test
  void eventsInAnyOrderNeverLeakAPermitOrLeaveOneIdle() {
    permits = new Permits(() -> 3, 8);
    Random random = new Random(1);
    List<Call> calls = new ArrayList<>(List.of(call(100)));
    for (int step = 0; step < 50_000; step++) {
      pass(random.nextInt(6));
      Call some = calls.get(calls.size() - 1 - random.nextInt(Math.min(calls.size(), 12)));
      switch (random.nextInt(5)) {
        case 0 -> calls.add(call(random.nextInt(200)));
        case 1 -> permits.requestArrived(some, now);
        case 2 -> permits.finish(some, random.nextBoolean(), now, now);
        case 3 -> permits.leave(calls.get(Math.max(0, calls.size() - 12)), now);
        default -> permits.review(now);
      }
      assertThat(permits.held()).isBetween(permits.waiting() > 0 ? 3 : 0, 3);
      assertThat(permits.waiting()).isBetween(0, 8);
    }
    calls.forEach(call -> permits.leave(call, now));
    assertThat(permits.held()).isZero();
    assertThat(permits.waiting()).isZero();
  }

  private Call call(long budgetMillis) {
    return new Call(method, budgetMillis);
  }

  private void learn(long serviceMillis) {
    for (int i = 0; i < 20; i++) {
      call(1000).runFor(serviceMillis);
    }
  }

  private void pass(long millis) {
    now += MILLISECONDS.toNanos(millis);
  }
}
