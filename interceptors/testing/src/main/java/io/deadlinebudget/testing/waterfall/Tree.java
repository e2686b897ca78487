package io.deadlinebudget.testing.waterfall;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import io.grpc.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Puts each hop under the one that caused it. A parent is always heard of before its child. */
final class Tree {
  private final Map<Hop, List<Trace>> children = new HashMap<>();
  private final Map<String, List<Sending>> sendings = new HashMap<>();
  private final long origin;

  private Tree(long origin) {
    this.origin = origin;
  }

  /** Returns the rows, depth first, of traces that are in the order in which they started. */
  static List<Row> rows(List<Trace> traces) {
    Optional<Long> origin =
        traces.stream().map(trace -> trace.hop.startNanos()).min((a, b) -> Long.signum(a - b));
    Tree tree = new Tree(origin.orElse(0L));
    List<Trace> roots = new ArrayList<>();
    for (Trace trace : traces) {
      tree.parentOf(trace.hop).map(tree.children::get).orElse(roots).add(trace);
      tree.children.put(trace.hop, new ArrayList<>());
      if (trace.hop.kind() == Hop.Kind.OUTBOUND) {
        tree.noteSendings(trace);
      }
    }
    List<Row> rows = new ArrayList<>();
    roots.forEach(root -> flatten(tree.row(root), rows));
    return List.copyOf(rows);
  }

  private static void flatten(Row row, List<Row> rows) {
    rows.add(row);
    row.children().forEach(child -> flatten(child, rows));
  }

  private Row row(Trace trace) {
    List<Row> below = children.getOrDefault(trace.hop, List.of()).stream().map(this::row).toList();
    return new Row(trace, Duration.ofNanos(trace.hop.startNanos() - origin), below);
  }

  private Optional<Hop> parentOf(Hop hop) {
    if (hop.kind() != Hop.Kind.INBOUND) {
      return hop.parent();
    }
    long arrival = hop.startNanos() - origin;
    Optional<Sending> best =
        sendings.getOrDefault(hop.method(), List.of()).stream()
            .filter(sending -> sending.canArriveAt(arrival))
            .min(
                Comparator.<Sending, Boolean>comparing(sending -> arrival > sending.end)
                    .thenComparing(sending -> sending.arrived)
                    .thenComparing(sending -> !sending.isAddressedTo(hop))
                    .thenComparingDouble(sending -> sending.deadlineGap(hop)));
    best.ifPresent(sending -> sending.arrived = true);
    return best.map(sending -> sending.call);
  }

  private void noteSendings(Trace call) {
    List<Sending> known = sendings.computeIfAbsent(call.hop.method(), unused -> new ArrayList<>());
    for (Attempt attempt : call.attempts) {
      long start = attempt.startNanos() - origin;
      known.add(new Sending(call.hop, start, start + attempt.spent().toNanos(), attempt.code()));
    }
    // A call without a policy reports no attempts, and an open attempt has not been reported yet.
    Outcome outcome = call.outcome;
    long start = call.hop.startNanos() - origin;
    long sent =
        outcome != null
            ? outcome.attempts()
            : 1 + call.decisions.stream().filter(RetryDecision::allowed).count();
    for (int i = call.attempts.size(); i < sent; i++) {
      known.add(
          outcome != null
              ? new Sending(call.hop, start, start + outcome.spent().toNanos(), outcome.code())
              : new Sending(call.hop, start, Long.MAX_VALUE, Status.Code.OK));
    }
  }

  /** One attempt, which an inbound hop may be the other end of. */
  private static final class Sending {
    final Hop call;
    final long start;
    final long end;
    final boolean abandoned;
    boolean arrived;

    Sending(Hop call, long start, long end, Status.Code code) {
      this.call = call;
      this.start = start;
      this.end = end;
      this.abandoned = code == Status.Code.CANCELLED || code == Status.Code.DEADLINE_EXCEEDED;
    }

    /** A request can reach its server after its caller has given up. */
    boolean canArriveAt(long time) {
      return start <= time && (time <= end || (abandoned && !arrived));
    }

    boolean isAddressedTo(Hop inbound) {
      return call.target().equals(Optional.of(inbound.service()));
    }

    double deadlineGap(Hop inbound) {
      double transit = (double) (inbound.startNanos() - call.startNanos());
      return Math.abs(transit + nanos(inbound.inherited()) - nanos(call.budget()));
    }

    private static double nanos(Optional<Duration> time) {
      return time.map(NANOSECONDS::convert).orElse(Long.MAX_VALUE).doubleValue();
    }
  }
}
