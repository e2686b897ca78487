package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.GOODPUT;
import static io.deadlinebudget.load.chain.Metric.LEAF_CALLS;
import static io.deadlinebudget.load.chain.Metric.P99;
import static io.deadlinebudget.load.chain.Metric.P99_OF_ALL;
import static io.deadlinebudget.load.chain.Metric.RECOVERY;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.conditions.Arrivals.perSecond;
import static io.deadlinebudget.load.contender.Library.ADAPTIVE;
import static io.deadlinebudget.load.contender.Library.DEFAULTS;
import static io.deadlinebudget.load.contender.Peers.NATIVE;
import static io.deadlinebudget.load.contender.Peers.RESILIENCE4J;
import static io.deadlinebudget.load.contender.Peers.STOCK;
import static io.deadlinebudget.load.contender.Peers.THROTTLE_A6;
import static io.deadlinebudget.load.contender.Peers.THROTTLE_TUNED;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Policy;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import io.deadlinebudget.load.scenario.Figure.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Retries and hedges must save what native retry saves, and still not multiply the load. */
final class RetryRows {
  /** The policy for a single layer. */
  private static final Policy PATIENT = Policy.retries(5, 100);

  /** The policy for each of three layers, whose backoffs must fit in 300 ms together. */
  private static final Policy QUICK = Policy.retries(3, 5);

  private static final Target AS_NATIVE = Figure.of(DEFAULTS, SUCCESS).less(NATIVE).atLeast(-1);
  private static final Target NO_STORM = Figure.of(DEFAULTS, LEAF_CALLS).atMost(1.05);
  private static final List<Metric> COLUMNS = List.of(SUCCESS, LEAF_CALLS, P99);

  static final List<Scenario> SCENARIOS =
      List.of(
          new Scenario("outages", "Lost connections, restarts and blips", COLUMNS, outages()),
          new Scenario("errors", "Errors under one retrying layer", COLUMNS, oneLayer()),
          new Scenario("retries", "Retries at three layers", COLUMNS, threeLayers()),
          new Scenario(
              "recovery",
              "Recovery at 0.7x",
              List.of(RECOVERY, SUCCESS, LEAF_CALLS),
              List.of(
                  recovery("stall", "3 s stall", Fault.of(Fault.Kind.STALL), 1),
                  recovery("slowdown", "3 s twentyfold slowdown", Fault.slowdown(20), 1.5))),
          new Scenario(
              "hedging", "Hedging", List.of(P99_OF_ALL, LEAF_CALLS, SUCCESS, GOODPUT), hedging()));

  private RetryRows() {}

  private static List<Row> outages() {
    List<Row> rows = new ArrayList<>();
    for (int calls : List.of(10, 100, 1000)) {
      Flow cut =
          Flow.of("calls in flight", new Arrivals.Batch(calls), Work.millis(1000, 0), ofSeconds(5));
      rows.add(
          cut(
              "cut-new-" + calls,
              calls + " calls cut on a new channel",
              Conditions.of(cut).lasting(0, 1)));
      rows.add(
          cut(
              "cut-busy-" + calls,
              calls + " calls cut on a busy channel",
              Conditions.of(cut, calls(200).toMethod(1)).lasting(2, 1)));
    }
    Conditions restart =
        Conditions.of(calls(100))
            .with(Fault.of(Fault.Kind.RESTART).between(0, 1))
            .with(Policy.retries(5, 1000))
            .lasting(1, 3);
    rows.add(besideNative("restart", "A 1 s restart", restart).meeting(AS_NATIVE));
    for (int rate : List.of(200, 1000)) {
      Conditions blip =
          Conditions.of(calls(rate))
              .with(Fault.errors(1).between(0, 0.2))
              .with(Policy.retries(5, 50))
              .lasting(2, 0.2, 1);
      rows.add(
          besideNative("blip-" + rate, "Calls in a 200 ms blip, " + rate + " a second", blip)
              .meeting(AS_NATIVE)
              .amplified(2));
    }
    return rows;
  }

  private static Row cut(String id, String label, Conditions traffic) {
    Row row =
        besideNative(id, label, traffic.with(Fault.of(Fault.Kind.CUT).from(0.75)).with(PATIENT));
    for (Flow flow : traffic.flows()) {
      row = row.meeting(Figure.success(DEFAULTS, flow).less(NATIVE).atLeast(-1));
    }
    return row;
  }

  private static List<Row> oneLayer() {
    Conditions steady = Conditions.of(calls(200)).with(PATIENT);
    List<Row> rows = new ArrayList<>();
    for (int replicas : List.of(2, 4)) {
      Conditions oneFails = steady.withFleet(replicas, 1).with(Fault.errors(1).onReplica(0));
      String label = "One replica of " + replicas + " fails, ";
      Stream.of(
              besideNative("replica-retried-" + replicas, label + "retried", oneFails),
              besideNative(
                  "replica-hedged-" + replicas,
                  label + "hedged",
                  oneFails.with(Policy.hedges(3, 50))))
          .forEach(row -> rows.add(row.meeting(AS_NATIVE).amplified(1.5).onEverySeed()));
    }
    for (int percent : List.of(20, 50)) {
      Conditions flaky = steady.with(Fault.errors(percent / 100.0));
      rows.add(
          besideNative("errors-" + percent, percent + "% errors", flaky)
              .meeting(AS_NATIVE)
              .amplified(1.5));
    }
    Conditions dead = steady.with(Fault.errors(1));
    rows.add(besideNative("dead-cold", "Dead from the start", dead).meeting(NO_STORM).amplified(3));
    rows.add(
        besideNative("dead-later", "Dead after good times", dead.lasting(3, 10))
            .meeting(NO_STORM)
            .amplified(3));
    Pool shedding = new Pool(Pool.Style.SHEDDING, 8);
    Work work = Work.millis(80, 0.5);
    Flow twice = Flow.of("calls", perSecond(2 * shedding.capacity(work)), work, ofSeconds(5));
    rows.add(
        besideNative(
                "sheds-half",
                "Sheds half of a 2x load",
                Conditions.of(twice).with(shedding).with(PATIENT))
            .meeting(Figure.of(DEFAULTS, LEAF_CALLS).atMost(1.3))
            .amplified(3));
    return rows;
  }

  private static List<Row> threeLayers() {
    Conditions chain = Standard.chain(0.5).with(QUICK).lasting(0, 10);
    return List.of(
        Row.of(
                "layers-20",
                "20% errors, three layers",
                chain.with(Fault.errors(0.2)),
                DEFAULTS,
                NATIVE,
                THROTTLE_A6,
                THROTTLE_TUNED,
                RESILIENCE4J)
            .meeting(
                Figure.of(DEFAULTS, SUCCESS).atLeast(98.5),
                Figure.of(DEFAULTS, LEAF_CALLS).atMost(1.3)),
        // The leaf dies after good times, when the budgets are at their fullest.
        Row.of(
                "layers-dead",
                "Dead, three layers",
                chain.with(Fault.errors(1)).lasting(2, 10),
                DEFAULTS,
                NATIVE)
            .meeting(NO_STORM)
            .alone());
  }

  private static Row recovery(String id, String label, Fault fault, double seconds) {
    Conditions conditions =
        Standard.chain(0.7)
            .with(fault.between(0.5, 3.5))
            .with(QUICK.withAttemptTimeout(100))
            .lasting(0.5, 6.5);
    return Row.of(id, label, conditions, ADAPTIVE, DEFAULTS, NATIVE, RESILIENCE4J)
        .meeting(
            Figure.of(ADAPTIVE, RECOVERY).atMost(seconds),
            Figure.of(DEFAULTS, RECOVERY).atMost(seconds));
  }

  private static List<Row> hedging() {
    return List.of(
        hedged(0.5, DEFAULTS, NATIVE, STOCK)
            .meeting(Figure.of(DEFAULTS, P99_OF_ALL).over(STOCK).atMost(0.45)),
        hedged(0.8, DEFAULTS, NATIVE),
        hedged(2, DEFAULTS, NATIVE));
  }

  private static Row hedged(double load, Contender... contenders) {
    Flow slowTail =
        Standard.flow("calls", load, Standard.WORK.withSlowShare(0.03), Standard.DEADLINE);
    Conditions conditions = Standard.chain(slowTail).with(Policy.hedges(2, 50)).lasting(0.5, 10);
    return Row.of(
            "hedged-" + load + "x", "Hedged at " + load + "x, 3% slow", conditions, contenders)
        .meeting(Figure.of(DEFAULTS, LEAF_CALLS).atMost(1.12));
  }

  /** Returns calls of 10 ms, whose deadline leaves time for every attempt. */
  private static Flow calls(double rate) {
    return Flow.of("short calls", perSecond(rate), Work.millis(10, 0.5), ofSeconds(20));
  }

  private static Row besideNative(String id, String label, Conditions conditions) {
    return Row.of(id, label, conditions, DEFAULTS, NATIVE);
  }
}
