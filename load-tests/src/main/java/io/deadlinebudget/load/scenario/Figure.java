package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.conditions.Flow;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * A number that a target is set on: a contender's median over its seeds, or how it compares with
 * its peers'.
 *
 * @param pattern formats it, with its unit
 * @param compare takes our median and the greatest of the peers'
 */
public record Figure(
    Contender ours,
    String title,
    String pattern,
    ToDoubleFunction<Measurement> read,
    List<Contender> peers,
    DoubleBinaryOperator compare) {

  /** A bound on a figure. */
  public record Target(Figure figure, Check.Side side, double bound) {}

  static Figure of(
      Contender ours, String title, String pattern, ToDoubleFunction<Measurement> read) {
    return new Figure(ours, title, pattern, read, List.of(), (own, unused) -> own);
  }

  static Figure of(Contender ours, Metric metric) {
    return of(ours, metric.title(), metric.pattern(), run -> run.get(metric));
  }

  static Figure success(Contender ours, Flow flow) {
    return of(
        ours,
        "Success of " + flow.name(),
        Metric.SUCCESS.pattern(),
        run -> run.success(flow.name()));
  }

  /** Returns by how many points it lies above the greatest of the peers'. */
  Figure less(Contender... others) {
    String whose = others.length == 1 ? "that of " + others[0].id() : "the best peer's";
    return new Figure(
        ours,
        title + ", less " + whose,
        "%+.2f points",
        read,
        List.of(others),
        (own, best) -> own - best);
  }

  Figure over(Contender peer) {
    return new Figure(
        ours,
        title + ", over that of " + peer.id(),
        "%.2f",
        read,
        List.of(peer),
        (own, theirs) -> own / theirs);
  }

  Target atLeast(double bound) {
    return new Target(this, Check.Side.AT_LEAST, bound);
  }

  Target atMost(double bound) {
    return new Target(this, Check.Side.AT_MOST, bound);
  }

  /** Returns whose runs it needs. */
  Stream<Contender> contenders() {
    return Stream.concat(Stream.of(ours), peers.stream());
  }

  double in(Row row, Results results) {
    double best =
        peers.stream()
            .mapToDouble(peer -> results.median(row, peer, read))
            .max()
            .orElse(Double.NaN);
    return compare.applyAsDouble(results.median(row, ours, read), best);
  }
}
