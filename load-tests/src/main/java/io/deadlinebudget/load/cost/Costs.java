package io.deadlinebudget.load.cost;

import java.util.List;
import java.util.Map;

/** What the benchmarks measured. A figure that has not been measured is NaN. */
public record Costs(List<Fork> forks, Map<Duel, Turns> duels, Map<Stack, Long> lockWaits) {
  public static final Costs NONE = new Costs(List.of(), Map.of(), Map.of());

  /** The scale of a fork that makes one call at a time. */
  public static final int SINGLE = 0;

  /** What a call allocates in one JVM. */
  public record Fork(Stack stack, int scale, double bytes) {}

  /** Returns the median over the forks of that stack and scale. */
  public double bytes(Stack stack, int scale) {
    return Samples.median(
        forks.stream()
            .filter(f -> f.stack() == stack && f.scale() == scale)
            .mapToDouble(Fork::bytes));
  }

  public double addedBytes(Stack stack) {
    return bytes(stack, SINGLE) - bytes(Stack.PLAIN, SINGLE);
  }

  /** Returns the library's throughput as a share of its peer's. */
  public double ratio(Duel duel) {
    Turns turns = duels.get(duel);
    return turns == null ? Double.NaN : turns.overPeer(turns.ours());
  }

  public double lockWaits(Stack stack) {
    Long waits = lockWaits.get(stack);
    return waits == null ? Double.NaN : waits.doubleValue();
  }

  public double bytesGrowth() {
    return bytes(Stack.DEADLINES_AND_RETRIES, 10) / bytes(Stack.DEADLINES_AND_RETRIES, 1);
  }

  /** gRPC's own time grows with scale too, so the library's growth is taken over plain's. */
  public double timeGrowth() {
    return ratio(Duel.SCALE_SMALL) / ratio(Duel.SCALE_LARGE);
  }
}
