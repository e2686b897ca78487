package io.deadlinebudget.spi;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/** Every instrument. Each constant is spelt as its metric is. Later releases may add more. */
public enum Instrument {
  HOP_DURATION("hop.duration", Type.TIME, "s", "Time from a hop's start to its end"),
  HOP_RECEIVED("hop.received", Type.BUDGET, "s", "What the caller's deadline had left on arrival"),
  HOP_GRANTED("hop.granted", Type.BUDGET, "s", "The budget that a hop was given"),
  HOP_REMAINING("hop.remaining", Type.BUDGET, "s", "The budget that a hop had left at its end"),
  HOP_QUEUED("hop.queued", Type.TIME, "s", "Time that an inbound call waited for its handler"),
  HOP_OVERRUN(
      "hop.overrun", Type.TIME, "s", "Time that a handler worked after its caller had left"),
  HOP_VERDICTS("hop.verdicts", Type.COUNTER, "{hop}", "Hops that ended with a verdict"),
  HOP_NO_DEADLINE("hop.no_deadline", Type.COUNTER, "{call}", "Calls that arrived with no deadline"),
  ATTEMPT_DURATION(
      "attempt.duration", Type.TIME, "s", "Time of each attempt of a retried or hedged method"),
  RETRY_DECISIONS(
      "retry.decisions", Type.COUNTER, "{decision}", "Further attempts allowed or refused"),
  ADMISSION_SHED(
      "admission.shed", Type.COUNTER, "{call}", "Calls that admission shed, by priority"),
  CONFIG_REFUSED(
      "config.refused", Type.COUNTER, "{update}", "Bad service config or policy updates"),
  RETRY_TOKENS("retry.tokens", Type.GAUGE, "{token}", "Tokens in the emptiest retry budget"),
  RETRY_BUFFER("retry.buffer", Type.GAUGE, "By", "Bytes that calls keep for replay"),
  ADMISSION_LIMIT("admission.limit", Type.GAUGE, "{call}", "The most handlers that may run"),
  ADMISSION_RUNNING("admission.running", Type.GAUGE, "{call}", "Calls that hold a permit"),
  ADMISSION_QUEUE("admission.queue", Type.GAUGE, "{call}", "Calls that wait for a permit"),
  STEERING_REPLICAS("steering.replicas", Type.GAUGE, "{replica}", "Replicas that can take calls"),
  STEERING_AVOIDED("steering.avoided", Type.GAUGE, "{replica}", "Replicas that are being avoided");

  /** How an instrument aggregates. Later releases may add more. */
  public enum Type {
    /** A histogram of time spent, fine enough to read percentiles from. */
    TIME,
    /** A histogram of budgets, with fewer buckets. */
    BUDGET,
    /** A count that only grows. */
    COUNTER,
    /** A level that is read on demand. */
    GAUGE
  }

  private static final List<Duration> TIME_BUCKETS =
      millis(
          0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500,
          750, 1_000, 1_500, 2_000, 3_000, 5_000, 7_500, 10_000, 15_000, 20_000, 30_000, 60_000);
  private static final List<Duration> BUDGET_BUCKETS =
      millis(1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000);

  private final String fullName;
  private final Type type;
  private final String unit;
  private final String description;

  Instrument(String name, Type type, String unit, String description) {
    this.fullName = "deadline_budget." + name;
    this.type = type;
    this.unit = unit;
    this.description = description;
  }

  static List<Duration> millis(double... bounds) {
    return Arrays.stream(bounds).mapToObj(ms -> Duration.ofNanos(Math.round(ms * 1e6))).toList();
  }

  /** Returns the name of the metric, such as {@code deadline_budget.hop.duration}. */
  public String fullName() {
    return fullName;
  }

  /** Returns how it aggregates. */
  public Type type() {
    return type;
  }

  /** Returns the unit as OpenTelemetry writes it. */
  public String unit() {
    return unit;
  }

  /** Returns one line of help for the metric. */
  public String description() {
    return description;
  }

  /** Returns the upper bounds of a histogram's buckets. */
  List<Duration> buckets() {
    return type == Type.TIME ? TIME_BUCKETS : BUDGET_BUCKETS;
  }
}
