package io.deadlinebudget.load.cost;

import java.util.List;
import java.util.stream.IntStream;

/**
 * The calls a second in each round of a {@link Duel}.
 *
 * @param control a second copy of the peer, whose distance from the first is the method's error
 */
public record Turns(List<Double> peer, List<Double> ours, List<Double> control) {
  static final int IN_A_ROUND = 3;

  /** Sorts iterations that were run in the order peer, ours, control. */
  static Turns of(List<Double> iterations) {
    return new Turns(column(iterations, 0), column(iterations, 1), column(iterations, 2));
  }

  /** Returns the median, over the rounds, of one side's speed as a share of the peer's. */
  public double overPeer(List<Double> side) {
    return Samples.median(
        IntStream.range(0, peer.size()).mapToDouble(i -> side.get(i) / peer.get(i)));
  }

  private static List<Double> column(List<Double> iterations, int turn) {
    return IntStream.range(0, iterations.size() / IN_A_ROUND)
        .mapToObj(round -> iterations.get(round * IN_A_ROUND + turn))
        .toList();
  }
}
