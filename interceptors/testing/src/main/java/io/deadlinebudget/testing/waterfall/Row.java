package io.deadlinebudget.testing.waterfall;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.Verdict;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** One hop of a {@link Waterfall}, as it stood when the rows were read. Immutable. */
public final class Row {
  private final Trace trace;
  private final Duration start;
  private final List<Row> children;

  Row(Trace trace, Duration start, List<Row> children) {
    this.trace = trace;
    this.start = start;
    this.children = List.copyOf(children);
  }

  /** Returns the hop: its kind, service, method and limit. */
  public Hop hop() {
    return trace.hop;
  }

  /** Returns the hops that this one caused. A call has one for each attempt that arrived. */
  public List<Row> children() {
    return children;
  }

  /** Returns when it began, counted from the first recorded hop. */
  public Duration start() {
    return start;
  }

  /** Returns what the inherited deadline had left, if there was one. */
  public Optional<Duration> received() {
    return hop().inherited();
  }

  /** Returns the reserve that it keeps or leaves alone. */
  public Duration reserve() {
    return hop().reserve();
  }

  /** Returns its budget, if it has a limit. */
  public Optional<Duration> granted() {
    return hop().budget();
  }

  /** Returns how it ended, or nothing if it is still open. */
  public Optional<Outcome> outcome() {
    return Optional.ofNullable(trace.outcome);
  }

  /**
   * Returns its status code.
   *
   * @throws IllegalStateException if it is still open
   */
  public Status.Code code() {
    return ended().code();
  }

  /**
   * Returns the time from its start to its end.
   *
   * @throws IllegalStateException if it is still open
   */
  public Duration spent() {
    return ended().spent();
  }

  /** Returns the verdict that ended it, if one did. */
  public Optional<Verdict> verdict() {
    return outcome().flatMap(Outcome::verdict);
  }

  /** Returns the finished attempts of a call with a retry or hedging policy, as they ended. */
  public List<Attempt> attempts() {
    return List.copyOf(trace.attempts);
  }

  /** Returns the decisions on further attempts, in order. */
  public List<RetryDecision> decisions() {
    return List.copyOf(trace.decisions);
  }

  /** Returns how long its handler went on after the caller had left. */
  public Duration overrun() {
    return trace.overrun;
  }

  @Override
  public String toString() {
    String code = outcome().map(outcome -> outcome.code().name()).orElse("open");
    return hop().kind() + " " + hop().service() + " " + Drawing.plain(hop().method()) + " " + code;
  }

  private Outcome ended() {
    return outcome().orElseThrow(() -> new IllegalStateException("the hop has not ended: " + this));
  }
}
