package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.conditions.Arrivals.perSecond;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Arrivals;
import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Pool;
import io.deadlinebudget.load.conditions.Work;
import io.deadlinebudget.load.contender.Lineup;
import io.deadlinebudget.policy.Priority;
import java.time.Duration;
import java.util.List;
import java.util.function.DoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * The conditions of the scoreboard, those that the library was not built to win among them. Rates
 * are low, so that all the contenders of a row fit on the machine at once. A short fault comes
 * again and again, or ten seconds of good times would hide what it costs.
 */
final class ScoreboardRows {
  private static final double RATE = 80;
  private static final double SETTLE = 1.5;
  private static final double MEASURE = 10;

  /** When a fault or a burst that comes every two seconds starts. */
  private static final double[] EVERY_TWO_SECONDS = {0, 2, 4, 6, 8};

  /** The server of the bursts and overloads. */
  private static final Pool POOL = Pool.blocking(6);

  private static final Work WORK = Work.millis(100, 0.5);
  private static final double CAPACITY = POOL.capacity(WORK);

  static final Scenario SCENARIO =
      new Scenario(
          "scoreboard",
          "The scoreboard in detail",
          List.of(Metric.SUCCESS, Metric.BACKEND_CALLS, Metric.P50, Metric.P99, Metric.LAG),
          Stream.of(
                  healthy(),
                  bursts(),
                  slowDependencies(),
                  lostServers(),
                  sickReplicas(),
                  partialErrors(),
                  deadBackends(),
                  overloads(),
                  floods())
              .flatMap(List::stream)
              .toList());

  private ScoreboardRows() {}

  private static List<Row> healthy() {
    Pool pool = Pool.blocking(3);
    Flow calls = calls(perSecond(0.9 * 3 * pool.capacity(WORK)), WORK, ofSeconds(1));
    Flow quickAndSlow = calls(perSecond(RATE), Work.millis(200, 1.5), ofSeconds(2));
    return List.of(
        row("healthy", "Healthy: 3 replicas at 0.9x", of(calls).with(pool).withFleet(3, 1)),
        row(
            "healthy-cold",
            "Healthy: cold, calls of 5 ms to 2 s",
            of(quickAndSlow).lasting(0, MEASURE)));
  }

  private static List<Row> bursts() {
    double calm = 0.5 * CAPACITY;
    Arrivals surge = perSecond(calm).from(1, 2.5 * CAPACITY).from(3, calm);
    Arrivals.Poisson spikes = perSecond(calm);
    for (double start : EVERY_TWO_SECONDS) {
      spikes = spikes.from(start + 0.5, 4 * CAPACITY).from(start + 0.7, calm);
    }
    return List.of(
        row("burst-long", "Burst: 2.5x for 2 s", of(calls(surge, WORK, ofSeconds(5))).with(POOL))
            .amplified(3),
        row(
                "burst-short",
                "Bursts: 4x for 0.2 s, every 2 s",
                of(calls(spikes, WORK, ofSeconds(1))).with(POOL))
            .amplified(3));
  }

  private static List<Row> slowDependencies() {
    Flow varied = calls(perSecond(RATE), Work.millis(50, 1), ofSeconds(2));
    Fault slower = Fault.slowdown(6);
    Flow healthy = calls(perSecond(60), Work.millis(10, 0.5), ofSeconds(1));
    Flow hung = Flow.of("hung", perSecond(20), Work.millis(10, 0.5), ofSeconds(2)).toMethod(1);
    Flow pooled = calls(perSecond(0.7 * CAPACITY), WORK, ofSeconds(1));
    return List.of(
        row(
            "slow-swings",
            "Slow: latency swings sixfold",
            of(varied).with(slower.between(0, 3), slower.between(6, 9))),
        row(
                "slow-hung",
                "Slow: beside a hung method",
                of(healthy, hung).with(Fault.of(Fault.Kind.FREEZE).onMethod(1)))
            .scoredOn(healthy),
        row(
            "slow-stall",
            "Slow: a pool stalls for 3 s",
            of(pooled).with(POOL).with(Fault.of(Fault.Kind.STALL).between(1, 4))));
  }

  private static List<Row> lostServers() {
    Fault restart = Fault.of(Fault.Kind.RESTART);
    Conditions longCalls = of(calls(perSecond(50), Work.millis(300, 0.5), ofSeconds(5)));
    return List.of(
        row(
                "restart-only",
                "Restart: the only server, twice",
                patient().with(restart.between(1, 1.5), restart.between(6, 6.5)))
            .amplified(1.25),
        row(
            "restart-rolling",
            "Restart: 3 replicas in turn",
            longCalls
                .withFleet(3, 1)
                .with(
                    restart.between(1, 1.5).onReplica(0),
                    restart.between(4, 4.5).onReplica(1),
                    restart.between(7, 7.5).onReplica(2))),
        row(
                "cut",
                "Connection lost every 2 s",
                longCalls.with(everyTwoSeconds(start -> Fault.of(Fault.Kind.CUT).from(start + 1))))
            .amplified(1.25));
  }

  private static List<Row> sickReplicas() {
    return List.of(
        sick("frozen", "frozen", Fault.of(Fault.Kind.FREEZE)),
        sick("failing", "failing", Fault.errors(1)),
        sick("slow", "ten times slower", Fault.slowdown(10)));
  }

  private static Row sick(String id, String sickness, Fault fault) {
    Flow calls = calls(perSecond(RATE), Work.millis(40, 0.3), ofMillis(400));
    return row(
        "sick-" + id,
        "1 replica of 3 " + sickness,
        of(calls).withFleet(3, 1).with(fault.onReplica(0)));
  }

  private static List<Row> partialErrors() {
    Conditions slower = of(calls(perSecond(RATE / 2), Work.millis(10, 0.5), ofSeconds(3)));
    return List.of(
        row(
                "errors-blips",
                "Errors: all for 0.2 s, every 2 s",
                patient()
                    .with(everyTwoSeconds(start -> Fault.errors(1).between(start, start + 0.2))))
            .amplified(1.25),
        row("errors-20", "Errors: 20%", patient().with(Fault.errors(0.2))).amplified(1.25),
        row("errors-50", "Errors: 50%", slower.with(Fault.errors(0.5))).amplified(2),
        row("errors-80", "Errors: 80%", slower.with(Fault.errors(0.8))).amplified(2),
        row(
                "errors-layers",
                "Errors: 50% under 3 layers",
                slower.withLayers(3).with(Fault.errors(0.5)))
            .amplified(1.5));
  }

  private static List<Row> deadBackends() {
    return List.of(
        row("dead-briefly", "Dead for 3 s", patient().with(Fault.errors(1).between(1, 4)))
            .amplified(1.25),
        row("dead-for-good", "Dead for good", patient().with(Fault.errors(1))).amplified(1.5));
  }

  private static List<Row> overloads() {
    Arrivals doubling = perSecond(0.5 * CAPACITY).from(0, 2 * CAPACITY);
    Pool small = Pool.blocking(3);
    Pool shedding = new Pool(Pool.Style.SHEDDING, 4);
    Flow fourTimes = calls(perSecond(4 * small.capacity(WORK)), WORK, ofSeconds(1));
    Flow twice = calls(perSecond(2 * shedding.capacity(WORK)), WORK, ofSeconds(3));
    return List.of(
        row(
            "overload-onset",
            "Overload: 2x, from its onset",
            of(calls(doubling, WORK, ofSeconds(1))).with(POOL)),
        row(
            "overload-steady",
            "Overload: 4x, under way",
            of(fourTimes).with(small).lasting(3, MEASURE)),
        // Without a tail, the last retries would find an idle server.
        row(
                "overload-shedding",
                "Overload: 2x, the server sheds",
                of(twice).with(shedding).lasting(SETTLE, MEASURE, 1.5))
            .amplified(2),
        cpuBound());
  }

  /** The handlers fill the cores, so each contender needs the machine to itself. */
  private static Row cpuBound() {
    Contender[] peers = Lineup.PEERS.toArray(Contender[]::new);
    return Row.of(
            "board-overload-cpu",
            "Overload: 2x, CPU-bound",
            OverloadRows.computing(2).lasting(2, MEASURE),
            Stream.concat(Stream.of(Lineup.LIBRARY), Stream.of(peers)).toArray(Contender[]::new))
        .meeting(Figure.of(Lineup.LIBRARY, Metric.GOODPUT).less(peers).atLeast(-3))
        .planned(Row.Plan.IN_TURNS)
        .alone();
  }

  private static List<Row> floods() {
    Pool pool = Pool.blocking(4);
    double capacity = pool.capacity(WORK);
    Flow critical = sent("critical", perSecond(0.5 * capacity), Priority.CRITICAL);
    Flow starting =
        sent("background", perSecond(0.2 * capacity).from(0, 4 * capacity), Priority.BACKGROUND);
    Flow steady = sent("background", perSecond(4 * capacity), Priority.BACKGROUND);
    return List.of(
        row(
                "flood-onset",
                "Flood: critical calls, from its onset",
                of(critical, starting).with(pool))
            .scoredOn(critical),
        row(
                "flood-steady",
                "Flood: critical calls, under way",
                of(critical, steady).with(pool).lasting(3, MEASURE))
            .scoredOn(critical));
  }

  private static Flow sent(String name, Arrivals arrivals, Priority priority) {
    return Flow.of(name, arrivals, WORK, ofSeconds(1)).fromOwnSender(priority);
  }

  /** Returns short calls whose deadline leaves time for every attempt. */
  private static Conditions patient() {
    return of(calls(perSecond(RATE), Work.millis(10, 0.5), ofSeconds(3)));
  }

  private static Fault[] everyTwoSeconds(DoubleFunction<Fault> startingAt) {
    return DoubleStream.of(EVERY_TWO_SECONDS).mapToObj(startingAt).toArray(Fault[]::new);
  }

  private static Flow calls(Arrivals arrivals, Work work, Duration deadline) {
    return Flow.of("calls", arrivals, work, deadline);
  }

  private static Conditions of(Flow... flows) {
    return Conditions.of(flows).lasting(SETTLE, MEASURE);
  }

  private static Row row(String id, String label, Conditions conditions) {
    Contender[] all =
        Stream.of(List.of(Lineup.LIBRARY), Lineup.PEERS, List.of(Lineup.CONTROL))
            .flatMap(List::stream)
            .toArray(Contender[]::new);
    return Row.of("board-" + id, label, conditions, all).planned(Row.Plan.SIDE_BY_SIDE);
  }
}
