package io.deadlinebudget.load.chain;

import java.time.Duration;
import java.util.List;

/**
 * What one run puts the chain through. It settles first, and is then measured.
 *
 * @param load the arrival rate, as a multiple of capacity
 * @param deadlines each request draws one of them
 * @param errorShare the share of leaf calls that fail at once with UNAVAILABLE
 * @param calmSeconds how much of the settling, at its start, is at half of capacity
 */
public record Conditions(
    Workload workload,
    double load,
    List<Duration> deadlines,
    double errorShare,
    Fault fault,
    double calmSeconds,
    double settleSeconds,
    double measureSeconds) {

  /** What goes wrong in the leaf for three seconds, from half a second into the measurement. */
  public enum Fault {
    NONE,
    /** No work ends until the fault does. */
    STALL,
    /** Work that starts takes twenty times as long. */
    SLOWDOWN;

    /** Seconds into the measurement. */
    public static final double START = 0.5;

    /** Seconds into the measurement. */
    public static final double END = START + 3;
  }

  /** Returns a healthy leaf at that load, with three seconds to settle and three measured. */
  public static Conditions of(Workload workload, double load) {
    return new Conditions(workload, load, List.of(workload.deadline()), 0, Fault.NONE, 0, 3, 3);
  }

  public Conditions withDeadlines(Duration... drawn) {
    return new Conditions(
        workload,
        load,
        List.of(drawn),
        errorShare,
        fault,
        calmSeconds,
        settleSeconds,
        measureSeconds);
  }

  public Conditions withErrors(double share) {
    return new Conditions(
        workload, load, deadlines, share, fault, calmSeconds, settleSeconds, measureSeconds);
  }

  public Conditions withFault(Fault leafFault) {
    return new Conditions(
        workload,
        load,
        deadlines,
        errorShare,
        leafFault,
        calmSeconds,
        settleSeconds,
        measureSeconds);
  }

  public Conditions withCalmStart(double seconds) {
    return new Conditions(
        workload, load, deadlines, errorShare, fault, seconds, settleSeconds, measureSeconds);
  }

  public Conditions lasting(double settle, double measure) {
    return new Conditions(
        workload, load, deadlines, errorShare, fault, calmSeconds, settle, measure);
  }

  /** Returns for how long requests arrive. */
  public double seconds() {
    return settleSeconds + measureSeconds;
  }

  /** Returns the nanoseconds from the start of a run to a moment of its measurement. */
  long nanosAt(double secondsIntoMeasurement) {
    return (long) ((settleSeconds + secondsIntoMeasurement) * 1e9);
  }
}
