package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.GOODPUT;
import static io.deadlinebudget.load.chain.Metric.LEAF_CALLS;
import static io.deadlinebudget.load.chain.Metric.P50;
import static io.deadlinebudget.load.chain.Metric.P99;
import static io.deadlinebudget.load.chain.Metric.P99_OF_ALL;
import static io.deadlinebudget.load.chain.Metric.RECOVERY;
import static io.deadlinebudget.load.chain.Metric.SHORT_OVER_LONG;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.chain.Metric.TIME_TO_FAIL;
import static io.deadlinebudget.load.chain.Metric.WASTE;
import static io.deadlinebudget.load.contender.Library.ADAPTIVE;
import static io.deadlinebudget.load.contender.Library.TOLD;
import static io.deadlinebudget.load.contender.Peers.NETFLIX;
import static io.deadlinebudget.load.contender.Peers.STOCK;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.chain.Conditions;
import io.deadlinebudget.load.chain.Conditions.Fault;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.chain.Workload;
import io.deadlinebudget.load.contender.Library;
import io.deadlinebudget.load.contender.Peers;
import io.deadlinebudget.load.scenario.Scenario.Case;
import java.util.List;

/** Every case. Runs are short, so that all of them fit in a quarter of an hour. */
public final class Scenarios {
  private static final List<Contender> NOBODY = List.of();
  private static final List<Contender> LIMITERS = List.of(ADAPTIVE, TOLD, NETFLIX);
  private static final List<Contender> LIMITERS_AND_STOCK = List.of(ADAPTIVE, TOLD, NETFLIX, STOCK);
  private static final List<Contender> RETRYING_PEERS =
      List.of(
          Peers.NATIVE_RETRY, Peers.NATIVE_RETRY_A6, Peers.NATIVE_RETRY_TUNED, Peers.RESILIENCE4J);
  private static final List<Metric> UNDER_LOAD =
      List.of(GOODPUT, SUCCESS, WASTE, P50, P99, TIME_TO_FAIL);

  static final Case BELOW_CAPACITY =
      new Case(
          "0.8x", standard(0.8).lasting(1, 3), List.of(ADAPTIVE, TOLD), List.of(NETFLIX, STOCK));
  static final Case AT_CAPACITY =
      new Case("1x", standard(1).lasting(2, 3), LIMITERS, List.of(STOCK));
  public static final Case TWICE = new Case("2x", standard(2), LIMITERS, List.of(STOCK));
  static final Case FOUR_TIMES = new Case("4x", standard(4), LIMITERS, List.of(STOCK));
  static final Case SHORT_DEADLINE =
      new Case("2x, 100 ms deadline", standard(2).withDeadlines(ofMillis(100)), LIMITERS, NOBODY);
  static final Case TWO_DEADLINES =
      new Case(
          "2x, 100 ms and 1 s deadlines",
          standard(2).withDeadlines(ofMillis(100), ofSeconds(1)).lasting(2, 3),
          List.of(ADAPTIVE, TOLD),
          List.of(NETFLIX));

  static final Case DEAD_LEAF = failing("Dead leaf", standard(0.25).withErrors(1).lasting(1, 2));
  static final Case FLAKY_LEAF = failing("20% errors", standard(0.7).withErrors(0.2).lasting(1, 3));

  public static final Case STALL = faulty("3 s stall", Fault.STALL);
  public static final Case SLOWDOWN = faulty("3 s twentyfold slowdown", Fault.SLOWDOWN);

  static final Case HEDGED_AT_HALF =
      new Case(
          "0.5x, 3% slow",
          slowTail(0.5).lasting(0.5, 5),
          List.of(Library.HEDGING, STOCK),
          List.of(Peers.NATIVE_HEDGING));
  static final List<Case> HEDGED =
      List.of(HEDGED_AT_HALF, hedged("0.8x, 3% slow", 0.8), hedged("2x, 3% slow", 2));

  public static final Scenario OVERLOAD =
      new Scenario(
          "overload",
          "Overload",
          UNDER_LOAD,
          List.of(BELOW_CAPACITY, AT_CAPACITY, TWICE, FOUR_TIMES));

  public static final Scenario RETRIES =
      new Scenario(
          "retries",
          "Retries at three layers",
          List.of(LEAF_CALLS, SUCCESS, P99),
          List.of(
              FLAKY_LEAF,
              new Case(
                  "50% errors",
                  standard(0.5).withErrors(0.5).lasting(1, 2),
                  NOBODY,
                  List.of(Library.RETRIES, Peers.NATIVE_RETRY, Peers.NATIVE_RETRY_TUNED)),
              DEAD_LEAF));

  public static final List<Scenario> ALL =
      List.of(
          OVERLOAD,
          new Scenario(
              "deadlines",
              "Overload with short deadlines",
              List.of(GOODPUT, WASTE, P50, P99, SHORT_OVER_LONG),
              List.of(SHORT_DEADLINE, TWO_DEADLINES)),
          new Scenario(
              "calm-start",
              "Overload of a server that was healthy",
              UNDER_LOAD,
              List.of(
                  new Case(
                      "0.5x, then 2x",
                      standard(2).withCalmStart(2.5).lasting(10, 3),
                      NOBODY,
                      List.of(ADAPTIVE, NETFLIX)))),
          otherWorkload("mixed", "Three methods, 32 async workers", Workload.mixed()),
          otherWorkload("cpu", "CPU-bound handlers", Workload.cpuBound()),
          RETRIES,
          new Scenario(
              "recovery",
              "Recovery at 0.7x",
              List.of(RECOVERY, SUCCESS, LEAF_CALLS),
              List.of(STALL, SLOWDOWN)),
          new Scenario(
              "hedging", "Hedging", List.of(P99_OF_ALL, LEAF_CALLS, SUCCESS, GOODPUT), HEDGED));

  /** Runs that are thrown away. They take each kind of path, so that the JIT has compiled it. */
  public static final Scenario WARM_UP =
      new Scenario(
          "warm-up",
          "Warm-up",
          UNDER_LOAD,
          List.of(
              new Case(
                  "errors",
                  standard(1).withErrors(0.5).lasting(0, 1.5),
                  NOBODY,
                  List.of(Library.TIMED_RETRIES, Peers.NATIVE_RETRY, Peers.RESILIENCE4J)),
              new Case(
                  "4x",
                  standard(4).lasting(0, 3),
                  NOBODY,
                  List.of(STOCK, NETFLIX, TOLD, ADAPTIVE))));

  private Scenarios() {}

  private static Conditions standard(double load) {
    return Conditions.of(Workload.standard(), load);
  }

  private static Conditions slowTail(double load) {
    return Conditions.of(Workload.standard().withSlowShare(0.03), load);
  }

  private static Case failing(String label, Conditions conditions) {
    return new Case(label, conditions, List.of(Library.RETRIES), RETRYING_PEERS);
  }

  private static Case faulty(String label, Fault fault) {
    return new Case(
        label,
        standard(0.7).withFault(fault).lasting(0.5, Fault.END + 3),
        List.of(Library.ADAPTIVE_TIMED_RETRIES),
        List.of(Library.TIMED_RETRIES, NETFLIX, Peers.RESILIENCE4J_TIMED, STOCK));
  }

  private static Case hedged(String label, double load) {
    return new Case(
        label,
        slowTail(load).lasting(0.5, 2.5),
        List.of(Library.HEDGING),
        List.of(Peers.NATIVE_HEDGING));
  }

  private static Scenario otherWorkload(String name, String title, Workload workload) {
    Conditions below = Conditions.of(workload, 0.8).lasting(1, 4);
    Conditions twice = Conditions.of(workload, 2).lasting(4, 4);
    return new Scenario(
        name,
        title,
        UNDER_LOAD,
        List.of(
            new Case(name + ", 0.8x", below, NOBODY, List.of(ADAPTIVE, NETFLIX)),
            new Case(name + ", 2x", twice, NOBODY, LIMITERS_AND_STOCK)));
  }
}
