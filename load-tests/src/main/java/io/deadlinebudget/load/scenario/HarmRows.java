package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.P99;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.conditions.Arrivals.perSecond;
import static io.deadlinebudget.load.contender.Library.ADAPTIVE;
import static io.deadlinebudget.load.contender.Library.TOLD;
import static io.deadlinebudget.load.contender.Peers.STOCK;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import io.deadlinebudget.load.scenario.Figure.Target;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * Traffic that a server without admission serves well, and that admission must not harm. Handlers
 * wait on timers, and nothing is a bottleneck unless a pool is named.
 */
final class HarmRows {
  static final List<Scenario> SCENARIOS =
      List.of(
          new Scenario(
              "harm",
              "Traffic that admission must not harm",
              List.of(SUCCESS, P99),
              List.of(
                  cold(),
                  step(),
                  swings(),
                  slow(),
                  hung(),
                  polls(),
                  reports(),
                  surge(),
                  quickAmongSlow())));

  private HarmRows() {}

  private static Row cold() {
    Flow calls = flow("calls", 200, Work.millis(500, 0), ofSeconds(2));
    return unharmed(
        "cold",
        "A cold server, 200 calls a second of 500 ms",
        Conditions.of(calls).lasting(0, 15),
        calls);
  }

  private static Row step() {
    Flow calls = flow("calls", 150, Work.millis(20, 0), ofSeconds(2));
    return unharmed(
        "step",
        "Latency steps from 20 to 400 ms",
        Conditions.of(calls).with(Fault.slowdown(20)).lasting(5, 10),
        calls);
  }

  private static Row swings() {
    Flow calls = flow("calls", 150, Work.millis(50, 1), ofSeconds(2));
    Fault slower = Fault.slowdown(6);
    Conditions conditions =
        Conditions.of(calls)
            .with(slower.between(5, 10), slower.between(15, 20), slower.between(25, 30));
    return unharmed(
        "swings", "Latency swings between 50 and 300 ms", conditions.lasting(0, 30), calls);
  }

  private static Row slow() {
    Flow calls = flow("calls", 60, Work.millis(1000, 1), ofSeconds(5));
    return unharmed(
        "slow", "60 calls a second with a mean of 1 s", Conditions.of(calls).lasting(0, 70), calls);
  }

  private static Row hung() {
    Flow healthy = flow("the healthy method", 100, Work.millis(10, 0.5), ofSeconds(1));
    Flow hung = flow("the hung method", 15, Work.millis(10, 0.5), ofSeconds(5)).toMethod(1);
    Conditions conditions =
        Conditions.of(healthy, hung).with(Fault.of(Fault.Kind.FREEZE).onMethod(1));
    return unharmed(
        "hung", "Another method's dependency hangs", conditions.lasting(3, 15), healthy);
  }

  private static Row polls() {
    Flow quick = flow("5 ms calls", 100, Work.millis(5, 0.5), ofSeconds(1));
    Flow polls =
        Flow.of("long polls", new Arrivals.Batch(30), Work.millis(20_000, 0), ofSeconds(30))
            .toMethod(1);
    return unharmed(
        "polls",
        "30 long polls beside 5 ms calls",
        Conditions.of(quick, polls).lasting(0, 20),
        quick,
        polls);
  }

  private static Row reports() {
    Flow inMemory =
        flow("the in-memory method", 100, Work.millis(1, 0.5).skippingThePool(), ofMillis(500));
    Flow reports = flow("reports", 40, Work.millis(400, 0.1), ofSeconds(2)).toMethod(1);
    Conditions conditions = Conditions.of(inMemory, reports).with(Pool.blocking(8));
    return unharmed(
        "reports",
        "Reports overload a pool beside an in-memory method",
        conditions.lasting(0, 20),
        inMemory);
  }

  /** Only the surge is counted. A fixed limit must keep its waiters too. */
  private static Row surge() {
    Flow calls =
        Flow.of(
            "calls", perSecond(50).from(0, 250).from(2, 50), Work.millis(40, 0.1), ofSeconds(10));
    Conditions conditions = Conditions.of(calls).with(Pool.blocking(4)).lasting(3, 2, 4);
    return Row.of(
            "harm-surge",
            "A 2 s surge to 2.5x, with 10 s deadlines",
            conditions,
            ADAPTIVE,
            TOLD,
            STOCK)
        .meeting(asStock(ADAPTIVE, calls), asStock(TOLD, calls));
  }

  private static Row quickAmongSlow() {
    Flow quick = flow("2 ms calls", 10, Work.millis(2, 0), ofMillis(200));
    Flow slow = flow("300 ms calls", 100, Work.millis(300, 0), ofSeconds(2));
    return unharmed(
        "quick",
        "Quick calls share a method with slow ones",
        Conditions.of(quick, slow).lasting(0, 30),
        quick,
        slow);
  }

  private static Flow flow(String name, double rate, Work work, Duration deadline) {
    return Flow.of(name, perSecond(rate), work, deadline);
  }

  private static Row unharmed(String id, String label, Conditions conditions, Flow... counted) {
    return Row.of("harm-" + id, label, conditions, ADAPTIVE, STOCK)
        .meeting(Stream.of(counted).map(flow -> asStock(ADAPTIVE, flow)).toArray(Target[]::new));
  }

  private static Target asStock(Contender ours, Flow flow) {
    return Figure.success(ours, flow).less(STOCK).atLeast(-1);
  }
}
