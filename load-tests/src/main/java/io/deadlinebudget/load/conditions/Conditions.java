package io.deadlinebudget.load.conditions;

import java.util.List;

/**
 * What one run puts a contender through. Every moment in it, such as the start of a fault, is given
 * in seconds from the start of the measurement, so the moments of the settling are negative.
 *
 * @param pool what each replica has for its work
 * @param policy the retries or hedges that the application asks for
 */
public record Conditions(
    Topology topology,
    Pool pool,
    List<Flow> flows,
    List<Fault> faults,
    Policy policy,
    Timing timing) {

  /**
   * Who calls whom. Callers reach the leaf's replicas through a row of relays.
   *
   * @param layers how many calls lie between a caller and the leaf; with 1 there is no relay
   * @param clients how many clients each sender has. They take its requests in turn
   */
  public record Topology(int layers, int replicas, int clients) {}

  /**
   * For how many seconds requests arrive. Only those that are due in the measured part count.
   *
   * @param tail keeps the traffic going while the last measured requests are retried or served
   */
  public record Timing(double settle, double measure, double tail) {}

  /** Returns one healthy server with no bottleneck, which is measured for ten seconds at once. */
  public static Conditions of(Flow... flows) {
    return new Conditions(
        new Topology(1, 1, 1),
        Pool.NONE,
        List.of(flows),
        List.of(),
        Policy.NONE,
        new Timing(0, 10, 0));
  }

  public Conditions withLayers(int layers) {
    Topology changed = new Topology(layers, topology.replicas(), topology.clients());
    return new Conditions(changed, pool, flows, faults, policy, timing);
  }

  public Conditions withFleet(int replicas, int clients) {
    Topology changed = new Topology(topology.layers(), replicas, clients);
    return new Conditions(changed, pool, flows, faults, policy, timing);
  }

  public Conditions with(Pool changed) {
    return new Conditions(topology, changed, flows, faults, policy, timing);
  }

  public Conditions with(Fault... changed) {
    return new Conditions(topology, pool, flows, List.of(changed), policy, timing);
  }

  public Conditions with(Policy changed) {
    return new Conditions(topology, pool, flows, faults, changed, timing);
  }

  public Conditions lasting(double settle, double measure) {
    return lasting(settle, measure, 0);
  }

  public Conditions lasting(double settle, double measure, double tail) {
    return new Conditions(topology, pool, flows, faults, policy, new Timing(settle, measure, tail));
  }

  /** Returns for how long requests arrive. */
  public double seconds() {
    return timing.settle() + timing.measure() + timing.tail();
  }

  /** Returns the nanoseconds from the start of a run to a moment. */
  public long nanosAt(double moment) {
    return (long) ((timing.settle() + moment) * 1e9);
  }

  /** Returns how many methods the flows call. */
  public int methods() {
    return 1 + flows.stream().mapToInt(Flow::method).max().orElse(0);
  }

  /** Returns how many workers the replicas have together. */
  public int workers() {
    return pool.workers() * topology.replicas();
  }

  /** Returns the work that arrives as the measurement starts, as a multiple of capacity. */
  public double load() {
    return flows.stream().mapToDouble(f -> f.arrivals().rateAt(0) * f.poolSeconds()).sum()
        / workers();
  }

  /**
   * Returns the calls a second as the measurement starts, if nobody retries. A call to a relay
   * counts half, because it changes threads less often than one to the leaf.
   */
  public double weight() {
    double relays = (topology.layers() - 1) / 2.0;
    return flows.stream().mapToDouble(f -> f.arrivals().rateAt(0) * (relays + f.calls())).sum();
  }
}
