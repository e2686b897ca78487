package io.deadlinebudget.load.chain;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Fault;
import io.deadlinebudget.load.conditions.Flow;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.HdrHistogram.Histogram;

/**
 * The figures of one run, over the requests that were due in its measured part.
 *
 * @param successByFlow the percentage that succeeded, by the name of the flow
 * @param timeline the percentage that succeeded of the requests due in each step
 */
public record Measurement(
    Map<Metric, Double> figures, Map<String, Double> successByFlow, List<Double> timeline) {
  /** The length of a step of the timeline. */
  public static final double STEP_SECONDS = 0.25;

  /** A generator that is later than this, one time in a hundred, has lagged. */
  public static final double MOST_LAG_MILLIS = 10;

  private static final double RECOVERED_PERCENT = 95;
  private static final double RECOVERY_WINDOW_SECONDS = 0.5;
  private static final double RECOVERY_STEP_SECONDS = 0.05;

  /** Returns a figure, or NaN if the run did not have it. */
  public double get(Metric metric) {
    return figures.getOrDefault(metric, Double.NaN);
  }

  /** Returns the percentage of a flow that succeeded, or NaN if the run did not have it. */
  public double success(String flow) {
    return successByFlow.getOrDefault(flow, Double.NaN);
  }

  /** Returns the percentage that succeeded in a step, or NaN if the run was cut short before it. */
  public double successIn(int step) {
    return step < timeline.size() ? timeline.get(step) : Double.NaN;
  }

  public boolean lagged() {
    return get(Metric.LAG) > MOST_LAG_MILLIS;
  }

  static Measurement of(
      Conditions conditions, List<Request> planned, long backendCalls, double cpuPercent) {
    double seconds = conditions.timing().measure();
    List<Request> all = due(planned, conditions, 0, seconds);

    Map<String, Double> successByFlow = new LinkedHashMap<>();
    for (Flow flow : conditions.flows()) {
      successByFlow.put(
          flow.name(),
          successPercent(all.stream().filter(r -> r.flow.name().equals(flow.name())).toList()));
    }
    List<Double> timeline = new ArrayList<>();
    for (int step = 0; (step + 1) * STEP_SECONDS <= seconds; step++) {
      timeline.add(successPercent(due(all, conditions, step * STEP_SECONDS, STEP_SECONDS)));
    }
    Map<Metric, Double> figures = figures(conditions, all);
    long sinceSettling = planned.stream().filter(r -> r.due >= conditions.nanosAt(0)).count();
    figures.put(Metric.BACKEND_CALLS, (double) backendCalls / sinceSettling);
    figures.put(Metric.CPU, cpuPercent);
    return new Measurement(figures, successByFlow, timeline);
  }

  private static Map<Metric, Double> figures(Conditions conditions, List<Request> all) {
    List<Request> good = all.stream().filter(Request::succeeded).toList();
    List<Request> bad = all.stream().filter(request -> !request.succeeded()).toList();
    Map<Metric, Double> figures = new EnumMap<>(Metric.class);
    figures.put(Metric.REQUESTS, (double) all.size());
    figures.put(Metric.SUCCESS, successPercent(all));
    figures.put(Metric.WASTE, 100 * sum(bad, r -> r.worked.get()) / sum(all, r -> r.worked.get()));
    figures.put(Metric.P50, millisAt(50, good, r -> r.latency));
    figures.put(Metric.P99, millisAt(99, good, r -> r.latency));
    figures.put(
        Metric.P99_OF_ALL, millisAt(99, all, r -> r.succeeded() ? r.latency : r.deadline()));
    figures.put(Metric.TIME_TO_FAIL, millisAt(50, bad, r -> r.latency));
    figures.put(Metric.LEAF_CALLS, sum(all, r -> r.leafCalls.get()) / all.size());
    figures.put(Metric.BUSIEST_REPLICA, busiestReplica(conditions, all));
    figures.put(
        Metric.MOST_RUNNING, all.stream().mapToDouble(r -> r.running).max().orElse(Double.NaN));
    figures.put(Metric.LAG, millisAt(99, all, r -> r.lag));
    if (conditions.workers() > 0) {
      double useful = good.stream().mapToDouble(r -> r.flow.poolSeconds()).sum();
      figures.put(
          Metric.GOODPUT, 100 * useful / (conditions.workers() * conditions.timing().measure()));
    }
    conditions.faults().stream()
        .mapToDouble(Fault::end)
        .max()
        .ifPresent(end -> figures.put(Metric.RECOVERY, recoverySeconds(conditions, end, all)));
    figures.values().removeIf(value -> value.isNaN());
    return figures;
  }

  private static double busiestReplica(Conditions conditions, List<Request> requests) {
    List<Request> arrived = requests.stream().filter(r -> r.leafCalls.get() > 0).toList();
    double mean = (double) arrived.size() / conditions.topology().replicas();
    return arrived.stream().collect(groupingBy(r -> r.replica, counting())).values().stream()
        .mapToDouble(count -> count / mean)
        .max()
        .orElse(Double.NaN);
  }

  /** Walks back from the end of the run, for as long as every window is healthy. */
  private static double recoverySeconds(
      Conditions conditions, double faultEnd, List<Request> requests) {
    double last = conditions.timing().measure() - faultEnd - RECOVERY_WINDOW_SECONDS;
    double recovery = Double.POSITIVE_INFINITY;
    for (long step = Math.round(last / RECOVERY_STEP_SECONDS); step >= 0; step--) {
      double after = step * RECOVERY_STEP_SECONDS;
      List<Request> window = due(requests, conditions, faultEnd + after, RECOVERY_WINDOW_SECONDS);
      if (successPercent(window) < RECOVERED_PERCENT) {
        break;
      }
      recovery = after;
    }
    return recovery;
  }

  private static List<Request> due(
      List<Request> requests, Conditions conditions, double from, double seconds) {
    long start = conditions.nanosAt(from);
    long end = conditions.nanosAt(from + seconds);
    return requests.stream().filter(r -> r.due >= start && r.due < end).toList();
  }

  private static double successPercent(List<Request> requests) {
    return 100 * sum(requests, r -> r.succeeded() ? 1 : 0) / requests.size();
  }

  private static double sum(List<Request> requests, ToLongFunction<Request> value) {
    return (double) requests.stream().mapToLong(value).sum();
  }

  private static double millisAt(
      double percentile, List<Request> requests, ToLongFunction<Request> nanos) {
    Histogram histogram = new Histogram(3);
    requests.forEach(request -> histogram.recordValue(nanos.applyAsLong(request)));
    return requests.isEmpty() ? Double.NaN : histogram.getValueAtPercentile(percentile) / 1e6;
  }
}
