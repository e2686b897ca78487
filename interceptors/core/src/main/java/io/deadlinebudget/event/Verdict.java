package io.deadlinebudget.event;

import io.deadlinebudget.policy.Priority;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.StatusRuntimeException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which service and which limit ended a call, with the numbers. The deepest verdict of a chain
 * travels to its top in a trailer; read it with {@link #from(Throwable)}.
 *
 * <p>Names are cut to 128 characters, and anything but ASCII letters, digits, spaces and {@code
 * ._-/:{}} becomes {@code _}. Times are whole microseconds, never negative. So a verdict is safe to
 * log, but a peer may have invented it: do not use its names as metric labels. Immutable.
 */
public final class Verdict {
  /** The trailer that carries a verdict. */
  public static final Metadata.Key<String> TRAILER =
      Metadata.Key.of("deadline-budget-verdict", Metadata.ASCII_STRING_MARSHALLER);

  private static final int MOST_CAUSES = 100;

  /** How far the call had come. Later releases may add more. */
  public enum Stage {
    /** It was refused: nothing was sent, or no handler ran. */
    NOT_STARTED("not started"),
    /** It was still waiting for name resolution or for a connection. */
    CONNECTING("no connection was made"),
    /** It had been sent. */
    WAITING("waiting for the answer"),
    /** It was under way. */
    RUNNING("running"),
    /**
     * The limit had not run out: a handler or the channel's own timeout ended it, with no verdict.
     */
    REPORTED("ended elsewhere before this limit ran out");

    private final String words;

    Stage(String words) {
      this.words = words;
    }
  }

  private final String service;
  private final String method;
  private final Limit limit;
  private final Duration budget;
  private final Duration spent;
  private final @Nullable Duration needed;
  private final Stage stage;
  private final @Nullable Priority priority;

  private Verdict(
      String service,
      String method,
      Limit limit,
      Duration budget,
      Duration spent,
      @Nullable Duration needed,
      Stage stage,
      @Nullable Priority priority) {
    this.service = service;
    this.method = method;
    this.limit = Objects.requireNonNull(limit, "limit");
    this.budget = budget;
    this.spent = spent;
    this.needed = needed;
    this.stage = Objects.requireNonNull(stage, "stage");
    this.priority = priority;
  }

  /** Returns a verdict on running work that was given {@code budget} and has spent nothing. */
  public static Verdict of(String service, String method, Limit limit, Duration budget) {
    return new Verdict(
        VerdictTrailer.safeName(service),
        VerdictTrailer.safeName(method),
        limit,
        micros(budget),
        Duration.ZERO,
        null,
        Stage.RUNNING,
        null);
  }

  /** Reads the verdict of a failed call from its exception, or from one of that one's causes. */
  public static Optional<Verdict> from(Throwable failure) {
    // Causes can form a cycle, on which Status.trailersFromThrowable would never return.
    return Stream.iterate(Objects.requireNonNull(failure), Objects::nonNull, Throwable::getCause)
        .limit(MOST_CAUSES)
        .filter(
            cause -> cause instanceof StatusException || cause instanceof StatusRuntimeException)
        .findFirst()
        .map(Status::trailersFromThrowable)
        .flatMap(Verdict::from);
  }

  /** Reads the verdict in a call's trailers. A malformed or oversized one counts as none. */
  public static Optional<Verdict> from(Metadata trailers) {
    String text = trailers.get(TRAILER);
    return text == null ? Optional.empty() : VerdictTrailer.parse(text);
  }

  private static Duration micros(Duration time) {
    long micros = Math.min(TimeUnit.MICROSECONDS.convert(time), Long.MAX_VALUE / 1000);
    return Duration.of(Math.max(0, micros), ChronoUnit.MICROS);
  }

  /** Sets the time that had passed. */
  public Verdict withSpent(Duration spent) {
    return new Verdict(service, method, limit, budget, micros(spent), needed, stage, priority);
  }

  /** Sets the time that the call would have needed. */
  public Verdict withNeeded(Duration needed) {
    return new Verdict(service, method, limit, budget, spent, micros(needed), stage, priority);
  }

  /** Sets how far the call had come. */
  public Verdict withStage(Stage stage) {
    return new Verdict(service, method, limit, budget, spent, needed, stage, priority);
  }

  /** Sets the priority of a call that was shed. */
  public Verdict withPriority(Priority priority) {
    return new Verdict(
        service,
        method,
        limit,
        budget,
        spent,
        needed,
        stage,
        Objects.requireNonNull(priority, "priority"));
  }

  /** Returns the name of the service that decided. */
  public String service() {
    return service;
  }

  /** Returns the method that was being served or called, or the name of a scope. */
  public String method() {
    return method;
  }

  /** Returns the limit that fired. */
  public Limit limit() {
    return limit;
  }

  /** Returns the time that the call had. */
  public Duration budget() {
    return budget;
  }

  /** Returns the time that had passed, queueing included. */
  public Duration spent() {
    return spent;
  }

  /** Returns the time that the call would have needed, if it was refused for having less. */
  public Optional<Duration> needed() {
    return Optional.ofNullable(needed);
  }

  /** Returns how far the call had come. */
  public Stage stage() {
    return stage;
  }

  /** Returns the priority of the call, if admission shed it. */
  public Optional<Priority> priority() {
    return Optional.ofNullable(priority);
  }

  /** Puts this verdict in {@code trailers}, in place of any other. */
  public void writeTo(Metadata trailers) {
    trailers.discardAll(TRAILER);
    trailers.put(TRAILER, VerdictTrailer.format(this));
  }

  /** Returns a DEADLINE_EXCEEDED exception that carries this verdict. */
  public StatusRuntimeException asException() {
    Metadata trailers = new Metadata();
    writeTo(trailers);
    return Status.DEADLINE_EXCEEDED.withDescription(toString()).asRuntimeException(trailers);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Verdict that
        && service.equals(that.service)
        && method.equals(that.method)
        && limit == that.limit
        && budget.equals(that.budget)
        && spent.equals(that.spent)
        && Objects.equals(needed, that.needed)
        && stage == that.stage
        && priority == that.priority;
  }

  @Override
  public int hashCode() {
    return Objects.hash(service, method, limit, budget, spent, needed, stage, priority);
  }

  /** Returns the one line that opens the status description. It is for people, not parsers. */
  @Override
  public String toString() {
    return ("verdict: service=" + service + " method=" + method + " limit=" + limit.label())
        + (" budget=" + millis(budget) + " spent=" + millis(spent))
        + (needed == null ? "" : " needed=" + millis(needed))
        + (priority == null ? "" : " priority=" + priority.label())
        + (" (" + stage.words + ")");
  }

  private static String millis(Duration time) {
    BigDecimal millis = BigDecimal.valueOf(time.toNanos(), 6).setScale(1, RoundingMode.HALF_UP);
    return millis.stripTrailingZeros().toPlainString() + "ms";
  }
}
