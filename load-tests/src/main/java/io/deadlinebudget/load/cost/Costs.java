package io.deadlinebudget.load.cost;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;

/**
 * What the benchmarks measured.
 *
 * @param lockWaitsWithAdmission shows that the count does see a shared lock where there is one
 */
public record Costs(
    List<Fork> forks, Map<Duel, Turns> duels, int lockWaits, int lockWaitsWithAdmission) {

  /** The scale of a fork that makes one call at a time. */
  public static final int SINGLE = 0;

  /** The cost of a call in one JVM. */
  public record Fork(Stack stack, int scale, double bytes, double nanos) {}

  /** Returns the median over the forks of that stack and scale. */
  public double median(Stack stack, int scale, ToDoubleFunction<Fork> figure) {
    return Samples.median(
        forks.stream().filter(f -> f.stack() == stack && f.scale() == scale).mapToDouble(figure));
  }

  public double addedBytes(Stack stack) {
    return median(stack, SINGLE, Fork::bytes) - median(Stack.PLAIN, SINGLE, Fork::bytes);
  }

  public double nanos(Stack stack) {
    return median(stack, SINGLE, Fork::nanos);
  }

  /** Returns the library's throughput as a share of its peer's. */
  public double ratio(Duel duel) {
    Turns turns = Objects.requireNonNull(duels.get(duel));
    return turns.overPeer(turns.ours());
  }

  public double bytesGrowth() {
    return growth(Fork::bytes);
  }

  public double timeGrowth() {
    return growth(Fork::nanos);
  }

  /** gRPC's own cost grows with scale too, so the library's growth is taken over plain's. */
  private double growth(ToDoubleFunction<Fork> figure) {
    Stack ours = Stack.DEADLINES_AND_RETRIES;
    return (median(ours, 10, figure) / median(ours, 1, figure))
        / (median(Stack.PLAIN, 10, figure) / median(Stack.PLAIN, 1, figure));
  }
}
