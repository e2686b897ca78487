package io.deadlinebudget.policy;

import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many handlers run at once, so that an overloaded server goes on answering in time.
 * Calls beyond the limit wait without a thread for as long as they have time. When some must be
 * shed, the lowest {@link Priority} goes first, and then the callers that take more than their
 * share.
 *
 * <p>Health checks and reflection are never limited, and streams only {@linkplain #withStreams on
 * request}. Instances are immutable and thread-safe, and hold settings only: services that share
 * one do not share a limit.
 */
public final class Admission {
  private static final int MOST = 1_000_000;
  private static final int DEFAULT_MAX_CONCURRENCY = 1000;
  private static final int DEFAULT_QUEUE_BOUND = 4096;

  private static final Admission ADAPTIVE = defaults(Kind.ADAPTIVE);
  private static final Admission NONE = defaults(Kind.NONE);

  private enum Kind {
    NONE,
    ADAPTIVE,
    WITH_CEILING
  }

  private final Kind kind;
  private final int min;
  private final int max;
  private final int queueBound;
  private final Status.Code shedCode;
  private final boolean streams;
  private final @Nullable Duration hold;

  private Admission(
      Kind kind,
      int min,
      int max,
      int queueBound,
      Status.Code shedCode,
      boolean streams,
      @Nullable Duration hold) {
    this.kind = kind;
    this.min = min;
    this.max = max;
    this.queueBound = queueBound;
    this.shedCode = shedCode;
    this.streams = streams;
    this.hold = hold;
  }

  /**
   * Runs at most {@code limit} handlers at once. Use it when the bottleneck has a known size, such
   * as a connection pool.
   *
   * @throws IllegalArgumentException unless the limit is from 1 to 1,000,000
   */
  public static Admission concurrency(int limit) {
    check("concurrency", limit, 1);
    return ADAPTIVE.withRange(limit, limit);
  }

  /**
   * Limits nothing until a method is overloaded. That method then gets a limit, which is found by
   * experiment and is dropped when it does not help or the overload is over.
   */
  public static Admission adaptive() {
    return ADAPTIVE;
  }

  /**
   * Exempts a service, a method or a route from the admission that it would otherwise have. It has
   * no settings, so its {@code with} methods throw {@link IllegalStateException}.
   */
  public static Admission none() {
    return NONE;
  }

  /**
   * Returns a copy that adapts within a range, in place of its present limit or range. No method is
   * limited to fewer than {@code min} handlers, and all of them together never run more than {@code
   * max}. Equal values fix the limit.
   *
   * @throws IllegalArgumentException unless {@code 1 <= min <= max <= 1,000,000}
   */
  public Admission withRange(int min, int max) {
    check("min", min, 1);
    check("max", max, min);
    requireSome();
    return new Admission(Kind.WITH_CEILING, min, max, queueBound, shedCode, streams, hold);
  }

  /**
   * Returns a copy that lets at most that many calls wait. The default is 4,096; with zero, a call
   * that finds no free permit is shed. While the bound is 4,096, the queue of an adaptive limit may
   * grow past it with calls that can still finish in time. Any other bound is strict.
   *
   * @throws IllegalArgumentException unless the bound is from 0 to 1,000,000
   */
  public Admission withQueueBound(int calls) {
    check("queue bound", calls, 0);
    requireSome();
    return new Admission(kind, min, max, calls, shedCode, streams, hold);
  }

  /**
   * Returns a copy that closes shed calls with that code. The default is {@code DEADLINE_EXCEEDED}.
   * A code that callers retry, such as {@code UNAVAILABLE}, adds load unless they have a retry
   * budget.
   *
   * @throws IllegalArgumentException if the code is {@code OK}
   */
  public Admission withShedCode(Status.Code code) {
    Objects.requireNonNull(code, "code");
    Checks.require(code != Status.Code.OK, "shed code", "any code but OK", code);
    requireSome();
    return new Admission(kind, min, max, queueBound, code, streams, hold);
  }

  /**
   * Returns a copy in which streaming calls need a permit too, or do not, which is the default. A
   * stream keeps its permit for as long as it is open.
   */
  public Admission withStreams(boolean admitted) {
    requireSome();
    return new Admission(kind, min, max, queueBound, shedCode, admitted, hold);
  }

  /**
   * Returns a copy in which a cancelled call keeps its permit until its handler closes it, but no
   * longer than {@code longest}. Use it for async handlers whose work goes on after the caller has
   * left, and which then call {@code onCompleted} or {@code onError}. By default such a call keeps
   * its permit for a second at most.
   *
   * @throws IllegalArgumentException unless the time is positive
   */
  public Admission withHoldAfterCancel(Duration longest) {
    Checks.positive("hold after cancel", longest);
    requireSome();
    return new Admission(kind, min, max, queueBound, shedCode, streams, longest);
  }

  /** Returns whether this is {@link #none}. */
  public boolean isNone() {
    return kind == Kind.NONE;
  }

  /** Returns whether {@link #concurrency} or {@link #withRange} has set a ceiling. */
  public boolean hasCeiling() {
    return kind == Kind.WITH_CEILING;
  }

  /** Returns whether streaming calls need a permit. */
  public boolean admitsStreams() {
    return streams;
  }

  /** Returns the longest that a cancelled call keeps its permit, if that is set. */
  public Optional<Duration> holdAfterCancel() {
    return Optional.ofNullable(hold);
  }

  /** Returns the lowest that the limit can be. */
  public int minConcurrency() {
    return min;
  }

  /**
   * Returns the most handlers that run at once, if it {@linkplain #hasCeiling has a ceiling}.
   * Otherwise it returns 1,000, which limits nothing.
   */
  public int maxConcurrency() {
    return max;
  }

  /** Returns how many calls may wait. */
  public int queueBound() {
    return queueBound;
  }

  /** Returns the code that shed calls are closed with. */
  public Status.Code shedCode() {
    return shedCode;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Admission that
        && kind == that.kind
        && min == that.min
        && max == that.max
        && queueBound == that.queueBound
        && shedCode == that.shedCode
        && streams == that.streams
        && Objects.equals(hold, that.hold);
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, min, max, queueBound, shedCode, streams, hold);
  }

  @Override
  public String toString() {
    if (isNone()) {
      return "Admission[none]";
    }
    String bounds = min == max ? "concurrency " + min : "adaptive " + min + " to " + max;
    String range = hasCeiling() ? bounds : "adaptive";
    return "Admission[%s, queue bound %s, shed code %s%s%s]"
        .formatted(
            range,
            queueBound,
            shedCode,
            streams ? ", streams" : "",
            hold == null ? "" : ", hold after cancel " + hold);
  }

  private static Admission defaults(Kind kind) {
    return new Admission(
        kind,
        1,
        DEFAULT_MAX_CONCURRENCY,
        DEFAULT_QUEUE_BOUND,
        Status.Code.DEADLINE_EXCEEDED,
        false,
        null);
  }

  private void requireSome() {
    if (isNone()) {
      throw new IllegalStateException("Admission.none() limits nothing, so it takes no settings");
    }
  }

  private static void check(String name, int value, int least) {
    Checks.require(value >= least && value <= MOST, name, "from " + least + " to " + MOST, value);
  }
}
