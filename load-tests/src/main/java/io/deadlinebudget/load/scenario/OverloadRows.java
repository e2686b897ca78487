package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.chain.Metric.GOODPUT;
import static io.deadlinebudget.load.chain.Metric.P50;
import static io.deadlinebudget.load.chain.Metric.P99;
import static io.deadlinebudget.load.chain.Metric.SUCCESS;
import static io.deadlinebudget.load.chain.Metric.TIME_TO_FAIL;
import static io.deadlinebudget.load.chain.Metric.WASTE;
import static io.deadlinebudget.load.conditions.Arrivals.perSecond;
import static io.deadlinebudget.load.contender.Library.ADAPTIVE;
import static io.deadlinebudget.load.contender.Library.TOLD;
import static io.deadlinebudget.load.contender.Peers.NETFLIX;
import static io.deadlinebudget.load.contender.Peers.STOCK;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import io.deadlinebudget.load.scenario.Figure.Target;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Admission must keep an overloaded server answering, and its answers quick. */
final class OverloadRows {
  private static final List<Metric> COLUMNS =
      List.of(GOODPUT, SUCCESS, WASTE, P50, P99, TIME_TO_FAIL);

  static final List<Scenario> SCENARIOS =
      List.of(
          new Scenario("overload", "Overload", COLUMNS, byLoad()),
          new Scenario("deadlines", "Overload with short deadlines", COLUMNS, shortDeadlines()),
          new Scenario("calm-start", "Overload of a server that was healthy", COLUMNS, calmStart()),
          new Scenario("mixed", "Three methods, 32 async workers", COLUMNS, mixed()),
          new Scenario("cpu", "CPU-bound handlers", COLUMNS, cpuBound()),
          new Scenario("cache-hits", "Calls that skip the pool", COLUMNS, cacheHits()));

  private OverloadRows() {}

  private static List<Row> byLoad() {
    Row below =
        Row.of(
            "load-0.8x",
            "0.8x",
            Standard.chain(0.8).lasting(1, 10),
            ADAPTIVE,
            TOLD,
            NETFLIX,
            STOCK);
    Row at =
        Row.of("load-1x", "1x", Standard.chain(1).lasting(2, 10), ADAPTIVE, TOLD, NETFLIX, STOCK);
    Row twice = Row.of("load-2x", "2x", Standard.chain(2), ADAPTIVE, TOLD, NETFLIX, STOCK);
    Row fourTimes = Row.of("load-4x", "4x", Standard.chain(4), ADAPTIVE, TOLD, NETFLIX, STOCK);
    return List.of(
        forBoth(below, ours -> Figure.of(ours, SUCCESS).atLeast(99.9)),
        forBoth(at, OverloadRows::nearNetflix),
        forBoth(keepsGoodput(twice), ours -> Figure.of(ours, TIME_TO_FAIL).atMost(10))
            .meeting(
                Figure.of(ADAPTIVE, P50).over(NETFLIX).atMost(0.45),
                Figure.of(TOLD, P50).over(NETFLIX).atMost(0.45),
                Figure.of(ADAPTIVE, P99).over(NETFLIX).atMost(0.8),
                Figure.of(TOLD, P99).over(NETFLIX).atMost(0.7)),
        keepsGoodput(fourTimes));
  }

  private static List<Row> shortDeadlines() {
    Conditions allShort = Standard.chain(Standard.flow("calls", 2, Standard.WORK, ofMillis(100)));
    Conditions halfShort =
        Standard.chain(
            Standard.flow("100 ms", 1, Standard.WORK, ofMillis(100)),
            Standard.flow("1 s", 1, Standard.WORK, ofSeconds(1)));
    return List.of(
        keepsGoodput(
            Row.of("deadline-short", "2x, 100 ms deadline", allShort, ADAPTIVE, TOLD, NETFLIX)),
        forBoth(
            Row.of(
                "deadline-mixed",
                "2x, 100 ms and 1 s deadlines",
                halfShort,
                ADAPTIVE,
                TOLD,
                NETFLIX),
            ours ->
                Figure.of(
                        ours,
                        "Success of short calls over long ones",
                        "%.2f",
                        run -> run.success("100 ms") / run.success("1 s"))
                    .atLeast(0.9)));
  }

  private static List<Row> calmStart() {
    double capacity = Standard.POOL.capacity(Standard.WORK);
    Flow calls =
        Flow.of(
            "calls",
            perSecond(capacity / 2).from(0, 2 * capacity),
            Standard.WORK,
            Standard.DEADLINE);
    return List.of(
        Row.of(
            "onset", "The first 10 s of 2x, after 0.5x", Standard.chain(calls), ADAPTIVE, NETFLIX));
  }

  private static List<Row> mixed() {
    return List.of(
        Row.of(
            "mixed-0.8x",
            "Three methods, 0.8x",
            threeMethods(0.8).lasting(1, 10),
            ADAPTIVE,
            NETFLIX),
        Row.of(
            "mixed-2x",
            "Three methods, 2x",
            threeMethods(2).lasting(4, 10),
            ADAPTIVE,
            NETFLIX,
            STOCK));
  }

  /** The slowest method takes thirty times as long as the fastest. */
  private static Conditions threeMethods(double load) {
    Pool pool = new Pool(Pool.Style.ASYNC, 32);
    double[] shares = {0.70, 0.25, 0.05};
    int[] millis = {10, 80, 300};
    double meanMillis =
        IntStream.range(0, shares.length).mapToDouble(i -> shares[i] * millis[i]).sum();
    double rate = load * pool.capacity(Work.millis(meanMillis, 0));
    return Standard.chain(
            IntStream.range(0, shares.length)
                .mapToObj(
                    i ->
                        Flow.of(
                                millis[i] + " ms",
                                perSecond(shares[i] * rate),
                                Work.millis(millis[i], 0.7),
                                ofMillis(1500))
                            .toMethod(i))
                .toArray(Flow[]::new))
        .with(pool);
  }

  private static List<Row> cpuBound() {
    return List.of(
        Row.of("cpu-0.8x", "CPU-bound, 0.8x", computing(0.8).lasting(1, 10), ADAPTIVE, NETFLIX)
            .alone(),
        Row.of("cpu-2x", "CPU-bound, 2x", computing(2), ADAPTIVE, NETFLIX, STOCK)
            .meeting(Figure.of(ADAPTIVE, GOODPUT).less(NETFLIX, STOCK).atLeast(-3))
            .alone());
  }

  /**
   * Each call computes for 20 ms. There are no relays, because they would starve on the cores that
   * the handlers fill, and the run would measure them.
   */
  static Conditions computing(double load) {
    Pool cores = new Pool(Pool.Style.CPU, Runtime.getRuntime().availableProcessors());
    Work work = Work.millis(20, 0.3);
    Flow calls = Flow.of("calls", perSecond(load * cores.capacity(work)), work, ofMillis(600));
    return Conditions.of(calls).with(cores).lasting(3, 10);
  }

  private static List<Row> cacheHits() {
    Flow misses = Standard.flow("misses", 2, Standard.WORK, Standard.DEADLINE);
    Flow hits =
        Flow.of(
            "hits", misses.arrivals(), Work.millis(0.2, 0.5).skippingThePool(), Standard.DEADLINE);
    return List.of(
        Row.of(
                "hits-2x",
                "2x, and as many calls that skip the pool",
                Standard.chain(misses, hits).withLayers(1),
                ADAPTIVE,
                NETFLIX,
                STOCK)
            .meeting(
                Figure.of(ADAPTIVE, GOODPUT).less(NETFLIX, STOCK).atLeast(-3),
                Figure.of(ADAPTIVE, SUCCESS).less(NETFLIX, STOCK).atLeast(-3)));
  }

  private static Row keepsGoodput(Row row) {
    Row kept = forBoth(row, ours -> Figure.of(ours, GOODPUT).atLeast(95));
    return forBoth(
        forBoth(kept, OverloadRows::nearNetflix), ours -> Figure.of(ours, WASTE).atMost(2));
  }

  private static Target nearNetflix(Contender ours) {
    return Figure.of(ours, GOODPUT).less(NETFLIX).atLeast(-3);
  }

  /** Sets a target for both kinds of admission. */
  private static Row forBoth(Row row, Function<Contender, Target> target) {
    return row.meeting(target.apply(ADAPTIVE), target.apply(TOLD));
  }
}
