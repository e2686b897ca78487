package io.deadlinebudget.internal.admission;

/**
 * The latency of the first calls that start under one value of a limit. It follows those very calls
 * to their ends, because the first calls to end are the quick ones. Not thread-safe.
 */
final class Sample {
  /** It does not wait long for the last calls, which count with the time that they have taken. */
  private static final double ENOUGH_ENDED = 0.9;

  /** That wait, as a share of the longest that the calls may take to start. */
  private static final double STRAGGLER = 0.25;

  private static final int FEWEST_CALLS = 16;

  private final long longest;
  private final InFlight running = new InFlight();
  private int wanted;
  private long firstStart;
  private int started;
  private long sumOfInFlight;
  private int missed;
  private double sum;
  private double sumOfSquares;

  /** Takes that many calls, or fewer if they take longer than {@code longest} to start. */
  Sample(int calls, long longest) {
    this.wanted = Math.max(FEWEST_CALLS, calls);
    this.longest = longest;
  }

  boolean isFull() {
    return started == wanted;
  }

  /** Returns whether a call that starts now, as one of {@code inFlight}, is part of the sample. */
  boolean take(int inFlight, long now) {
    if (started == 0) {
      firstStart = now;
    } else if (started >= FEWEST_CALLS && now - firstStart > longest) {
      wanted = started;
    }
    if (isFull()) {
      return false;
    }
    started++;
    sumOfInFlight += inFlight;
    running.add(now);
    return true;
  }

  void ended(long start, long now, boolean late) {
    running.remove(start);
    double latency = (double) (now - start);
    sum += latency;
    sumOfSquares += latency * latency;
    missed += late ? 1 : 0;
  }

  /** A call turned out to say nothing, so another takes its place. */
  void forget(long start) {
    running.remove(start);
    sumOfInFlight -= sumOfInFlight / started;
    started--;
  }

  boolean isComplete(long now) {
    return isFull()
        && (running.count() == 0
            || (endedCalls() >= ENOUGH_ENDED * started
                && running.meanAge(now) > longest * STRAGGLER));
  }

  /** Returns the least that the mean latency can turn out to be. */
  double leastLatency(long now) {
    return (sum + (double) running.meanAge(now) * running.count()) / wanted;
  }

  /** Returns the time spent for each call that ended in time, so that misses count against it. */
  double latency(long now) {
    return Math.max(1, leastLatency(now) * wanted / Math.max(1, inTime()));
  }

  double inFlight() {
    return (double) sumOfInFlight / Math.max(1, started);
  }

  int inTime() {
    return endedCalls() - missed;
  }

  /** Returns the mean time that its calls have taken so far. */
  double meanTime(long now) {
    return leastLatency(now) * wanted / Math.max(1, started);
  }

  double leastShareMissed() {
    return (double) missed / wanted;
  }

  double shareMissed() {
    return (double) missed / Math.max(1, endedCalls());
  }

  /** Returns the variance of the latencies over the square of their mean. */
  double relativeVariance() {
    return Math.max(0, sumOfSquares * endedCalls() / Math.max(1, sum * sum) - 1);
  }

  int endedCalls() {
    return started - running.count();
  }
}
