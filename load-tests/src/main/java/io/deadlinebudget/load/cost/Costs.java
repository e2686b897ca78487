package io.deadlinebudget.load.cost;

import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * What the benchmarks measured.
 *
 * @param lockWaitsWithAdmission shows that the count does see a shared lock where there is one
 */
public record Costs(
    List<Fork> forks, Map<Duel, Turns> duels, int lockWaits, int lockWaitsWithAdmission) {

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
    Turns turns = Objects.requireNonNull(duels.get(duel));
    return turns.overPeer(turns.ours());
  }

  public double bytesGrowth() {
    return bytes(Stack.DEADLINES_AND_RETRIES, 10) / bytes(Stack.DEADLINES_AND_RETRIES, 1);
  }

  /** gRPC's own time grows with scale too, so the library's growth is taken over plain's. */
  public double timeGrowth() {
    return ratio(Duel.SMALL) / ratio(Duel.LARGE);
  }
}
