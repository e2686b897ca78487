package io.deadlinebudget.testing.waterfall;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Records the hops of several services that share a clock, and draws them as one tree. Add the same
 * instance to each service with {@code DeadlineBudgets.Builder.addListener}.
 *
 * <p>No id travels with a call, so an inbound hop is matched to its caller by method, time and
 * deadline. Calls that are alike in all three may swap places. It keeps the first 10,000 hops after
 * each {@link #clear} and counts the rest.
 *
 * <p>Thread-safe: one lock guards the recording, and readers get a snapshot.
 */
public final class Waterfall implements BudgetListener {
  private static final int MAX_HOPS = 10_000;

  private final Object lock = new Object();
  private final Map<Hop, Trace> traces = new LinkedHashMap<>();
  private int open;
  private long dropped;

  /** Starts with nothing recorded. */
  public Waterfall() {}

  /** Returns every hop, each one followed by the hops that it caused. */
  public List<Row> rows() {
    List<Trace> snapshot;
    synchronized (lock) {
      snapshot = traces.values().stream().map(Trace::copy).toList();
    }
    return Tree.rows(snapshot);
  }

  /** Returns one service's hops of one kind, in the order of {@link #rows()}. */
  public List<Row> rows(String service, Hop.Kind kind) {
    return rows().stream()
        .filter(row -> row.hop().service().equals(service) && row.hop().kind() == kind)
        .toList();
  }

  /**
   * Returns the one call that a service served.
   *
   * @throws AssertionError if it served none or several
   */
  public Row inbound(String service) {
    return only(service, Hop.Kind.INBOUND);
  }

  /**
   * Returns the one call that a service made.
   *
   * @throws AssertionError if it made none or several
   */
  public Row outbound(String service) {
    return only(service, Hop.Kind.OUTBOUND);
  }

  /** Forgets everything, including the hops that have not ended. */
  public void clear() {
    synchronized (lock) {
      traces.clear();
      open = 0;
      dropped = 0;
      lock.notifyAll();
    }
  }

  /**
   * Waits, in real time, until every recorded hop has ended. A caller can have its answer before
   * the hops below it have heard that they were cancelled.
   *
   * @return false if some hop is still open after {@code timeout}
   */
  public boolean awaitEnded(Duration timeout) throws InterruptedException {
    long start = System.nanoTime();
    synchronized (lock) {
      while (open > 0) {
        long left = NANOSECONDS.convert(timeout) - (System.nanoTime() - start);
        if (left <= 0) {
          return false;
        }
        NANOSECONDS.timedWait(lock, left);
      }
      return true;
    }
  }

  /** Draws the rows in plain ASCII, about 100 columns wide. The text is for people, not parsers. */
  public String render() {
    String drawing = Drawing.of(rows());
    synchronized (lock) {
      return dropped == 0 ? drawing : drawing + "(" + dropped + " later hops were not recorded)\n";
    }
  }

  /** Returns {@link #render}. */
  @Override
  public String toString() {
    return render();
  }

  @Override
  public void onHopStart(Hop hop) {
    synchronized (lock) {
      if (traces.size() < MAX_HOPS) {
        traces.put(hop, new Trace(hop));
        open++;
      } else {
        dropped++;
      }
    }
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    update(
        hop,
        trace -> {
          trace.outcome = outcome;
          open--;
        });
  }

  @Override
  public void onAttemptEnd(Hop hop, Attempt attempt) {
    update(hop, trace -> trace.attempts.add(attempt));
  }

  @Override
  public void onRetryDecision(Hop hop, RetryDecision decision) {
    update(hop, trace -> trace.decisions.add(decision));
  }

  @Override
  public void onOverrun(Hop hop, Duration overrun) {
    update(hop, trace -> trace.overrun = overrun);
  }

  private void update(Hop hop, Consumer<Trace> change) {
    synchronized (lock) {
      Trace trace = traces.get(hop);
      if (trace != null) {
        change.accept(trace);
        lock.notifyAll();
      }
    }
  }

  private Row only(String service, Hop.Kind kind) {
    List<Row> found = rows(service, kind);
    if (found.size() != 1) {
      throw new AssertionError(
          "expected 1 %s hop in \"%s\", but found %d:\n%s"
              .formatted(kind, service, found.size(), render()));
    }
    return found.get(0);
  }
}
