package io.deadlinebudget.internal.admission;

/**
 * A method's running totals at one moment, or the difference between two such moments.
 *
 * <p>A <em>hit</em> is an answer so much quicker than the calls in flight that it cannot have met
 * their bottleneck, as from a cache. Hits would hide the other calls, so they are counted apart.
 *
 * @param inFlight the calls in flight at the later moment
 * @param ended the calls that have ended, other than hits
 * @param latency the sum of their latencies
 * @param answered those of them that ended in time
 * @param quick those of the answered that were too quick to have waited their turn
 * @param missed the calls that have run out of time, whether or not their work has ended
 */
record Totals(
    long time,
    int inFlight,
    long arrived,
    long hits,
    long ended,
    long latency,
    long answered,
    long quick,
    long missed) {

  Totals since(Totals earlier) {
    return new Totals(
        Math.max(1, time - earlier.time),
        inFlight,
        arrived - earlier.arrived,
        hits - earlier.hits,
        ended - earlier.ended,
        latency - earlier.latency,
        answered - earlier.answered,
        quick - earlier.quick,
        missed - earlier.missed);
  }

  /** In calls a nanosecond, as are all rates here. */
  double throughput() {
    return (double) ended / time;
  }

  double arrivalRate() {
    return (double) arrived / time;
  }

  /** Returns the rate of arrivals other than hits. */
  double demand() {
    return (double) (arrived - hits) / time;
  }

  double meanLatency() {
    return (double) latency / Math.max(1, ended);
  }

  double hitShare() {
    return (double) hits / Math.max(1, arrived);
  }

  /** Returns the share of the arrivals, other than hits, that the method keeps up with. */
  double shareEnded() {
    return (double) ended / Math.max(1, arrived - hits);
  }

  double shareMissed() {
    return (double) missed / Math.max(1, missed + answered);
  }
}
