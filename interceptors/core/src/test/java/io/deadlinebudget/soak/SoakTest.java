package io.deadlinebudget.soak;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.grpc.Channel;
import io.grpc.Status;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Mixed calls to three replicas, with steering, caps, shedding by priority, and a policy that keeps
 * changing. {@code -Dsoak.calls} sets how many; see the docs.
 */
class SoakTest {
  private static final int CALLS = Integer.getInteger("soak.calls", 15_000);
  private static final int CALLERS = 32;
  private static final int PERMITS = 4;
  private static final Duration CAP = ofMillis(25);
  private static final long MIB = 1 << 20;
  private static final int CALLS_BETWEEN_UPDATES = 50;

  /** None of these loosens the cap or adds a permit, so both bounds must hold throughout. */
  private static final List<BudgetPolicy> POLICIES =
      Stream.of(
              "{}",
              "{'inbound':{'*':{'cap':'15ms'}},'outbound':{'shop.Store/Get':{'priority':'critical'}}}",
              "{'admission':{'*':{'concurrency':2}},'outbound':{'*':{'priority':'low'}}}",
              "{'reserve':'none','outbound':{'shop.Store/Put':{'priority':'background','cap':'30ms'}}}")
          .map(json -> BudgetPolicy.parse(json.replace('\'', '"')))
          .toList();

  @RegisterExtension final Rig rig = new Rig();

  @Test
  @Timeout(value = 30, unit = TimeUnit.MINUTES)
  void capsAndPermitsHoldEveryCallClosesOnceAndNothingIsLeft() throws Exception {
    Mayhem mayhem =
        new Mayhem(
            rig,
            Transport.NETTY,
            settings ->
                settings
                    .inbound(HopPolicy.defaults().withCap(CAP).withMinimum(ofMillis(1)))
                    .admission(Admission.concurrency(PERMITS).withQueueBound(4)));
    Channel channel = mayhem.newChannelToReplicas();
    mayhem.play(2_000, CALLERS, seed -> mayhem.call(channel, -seed));
    mayhem.assertNothingIsLeft();
    long heapBefore = usedHeap();
    int threadsBefore = Thread.activeCount();

    mayhem.play(
        CALLS,
        CALLERS,
        seed -> {
          if (seed % CALLS_BETWEEN_UPDATES == 0) {
            mayhem.budgets.update(POLICIES.get(seed / CALLS_BETWEEN_UPDATES % POLICIES.size()));
          }
          mayhem.call(channel, seed);
        });

    mayhem.assertNothingIsLeft();
    assertThat(Duration.ofNanos(mayhem.moody.longestBudgetNanos.get()))
        .isPositive()
        .isLessThanOrEqualTo(CAP);
    assertThat(mayhem.moody.mostAtWork.get()).isEqualTo(PERMITS);
    assertThat(mayhem.verdicts).containsKeys(Limit.EXPLICIT, Limit.CAP, Limit.OVERLOAD);
    assertThat(mayhem.shed).containsKeys(Priority.NORMAL, Priority.LOW, Priority.BACKGROUND);
    assertThat(mayhem.tally.level(Gauge.Kind.REPLICAS)).isEqualTo(3);
    assertThat(mayhem.checked.endings).containsKey(Status.Code.OK);
    long heapAfter = usedHeap();
    assertThat(heapAfter - heapBefore).isLessThan(16 * MIB);
    if (CALLS >= 1_000_000) {
      // Idle pools, gRPC's own among them, give their threads back only after a minute.
      Thread.sleep(Duration.ofSeconds(75).toMillis());
      assertThat(Thread.activeCount()).isLessThanOrEqualTo(threadsBefore);
      assertThat(Thread.getAllStackTraces().keySet())
          .noneMatch(thread -> thread.getName().startsWith("deadline-budget"));
    }
    System.out.printf(
        "soak: %d calls after 2000 to warm up; endings %s; verdicts %s; shed %s;"
            + " %d retries; %d hedges;"
            + " heap %.1f -> %.1f MiB of %d; threads %d -> %d%n",
        CALLS,
        new TreeMap<>(mayhem.checked.endings),
        new TreeMap<>(mayhem.verdicts),
        new TreeMap<>(mayhem.shed),
        mayhem.tally.retries.sum(),
        mayhem.tally.hedges.sum(),
        (double) heapBefore / MIB,
        (double) heapAfter / MIB,
        Runtime.getRuntime().maxMemory() / MIB,
        threadsBefore,
        Thread.activeCount());
  }

  private static long usedHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
