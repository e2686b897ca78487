package io.deadlinebudget.internal.route;

import com.google.gson.JsonObject;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.deadlinebudget.spi.InboundRequest;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.StatusRuntimeException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Finds the limit behind a failed request, however the handler and its frameworks have wrapped it.
 *
 * @param verdict null if no limit is to blame
 * @param stopsRetries whether another attempt would only repeat work that has failed already
 */
record RouteFailure(ActiveHop hop, @Nullable Verdict verdict, boolean stopsRetries)
    implements InboundRequest.Failure {
  private static final Logger logger = Logger.getLogger(RouteFailure.class.getName());

  /** Causes may form a cycle. */
  private static final int MOST_EXCEPTIONS = 100;

  /** Nothing has run for a refused request, so another replica may be tried. */
  static RouteFailure refused(ActiveHop hop, Verdict verdict) {
    return new RouteFailure(hop, verdict, false);
  }

  static RouteFailure of(ActiveHop hop, @Nullable Throwable thrown) {
    Request request = Objects.requireNonNull(hop.request());
    List<Throwable> all = within(thrown);
    List<Request.Failure> passedOn =
        all.stream().map(each -> behind(each, request)).filter(Objects::nonNull).toList();
    Verdict verdict =
        all.stream()
            .flatMap(each -> carriedBy(each, hop).stream())
            .findFirst()
            .or(
                () ->
                    passedOn.stream()
                        .map(Request.Failure::verdict)
                        .filter(Objects::nonNull)
                        .findFirst())
            .orElseGet(() -> likeliest(hop, request, all));
    // The same work would meet the same limit again. Only an attempt's timeout is meant for that.
    boolean cut = verdict != null && Request.isTimeout(verdict) && verdict.limit() != Limit.ATTEMPT;
    return new RouteFailure(
        hop, verdict, cut || passedOn.stream().anyMatch(Request.Failure::stopsRetries));
  }

  @Override
  public Status.Code code() {
    if (verdict == null || !hop.enforced()) {
      return Status.Code.UNKNOWN;
    }
    return verdict.limit() == Limit.OVERLOAD
        ? Status.Code.UNAVAILABLE
        : Status.Code.DEADLINE_EXCEEDED;
  }

  @Override
  public int httpStatus() {
    return switch (code()) {
      case DEADLINE_EXCEEDED -> 504;
      case UNAVAILABLE -> 503;
      default -> 500;
    };
  }

  @Override
  public String problem() {
    JsonObject problem = new JsonObject();
    problem.addProperty("status", httpStatus());
    problem.addProperty(
        "title",
        switch (code()) {
          case DEADLINE_EXCEEDED -> "Gateway Timeout";
          case UNAVAILABLE -> "Service Unavailable";
          default -> "Internal Server Error";
        });
    if (showsVerdict()) {
      problem.addProperty("detail", String.valueOf(verdict));
    }
    return problem.toString();
  }

  @Override
  public Map<String, String> headers() {
    Metadata trailers = new Metadata();
    if (showsVerdict()) {
      Objects.requireNonNull(verdict).writeTo(trailers);
    }
    if (hop.enforced() && stopsRetries && hop.settings().upwardStop()) {
      RetryHeaders.stopRetries(trailers);
    }
    Map<String, String> headers = new HashMap<>();
    for (String name : trailers.keys()) {
      headers.put(name, trailers.get(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER)));
    }
    return headers;
  }

  private boolean showsVerdict() {
    return verdict != null && hop.enforced() && !hop.settings().edge();
  }

  /** Returns an exception with its causes and what they have suppressed, the nearest first. */
  private static List<Throwable> within(@Nullable Throwable thrown) {
    List<Throwable> all = new ArrayList<>(Optional.ofNullable(thrown).stream().toList());
    for (int i = 0; i < all.size() && all.size() < MOST_EXCEPTIONS; i++) {
      Optional.ofNullable(all.get(i).getCause()).ifPresent(all::add);
      all.addAll(List.of(all.get(i).getSuppressed()));
    }
    return all;
  }

  private static boolean hasStatus(Throwable thrown) {
    return thrown instanceof StatusRuntimeException || thrown instanceof StatusException;
  }

  private static Optional<Verdict> carriedBy(Throwable thrown, ActiveHop hop) {
    if (!hasStatus(thrown)) {
      return Optional.empty();
    }
    boolean timedOut = Status.fromThrowable(thrown).getCode() == Status.Code.DEADLINE_EXCEEDED;
    return Verdict.from(thrown).or(() -> timedOut ? Optional.of(reported(hop)) : Optional.empty());
  }

  /** Returns the verdict on a handler that says that time ran out, and not where. */
  private static Verdict reported(ActiveHop hop) {
    Verdict latest = Objects.requireNonNull(hop.request()).latestVerdict();
    return latest != null && Request.isTimeout(latest)
        ? latest
        : hop.expired(hop.remaining() <= 0 ? Verdict.Stage.RUNNING : Verdict.Stage.REPORTED);
  }

  /** Returns the failure of a call or a scope that an exception is, or quotes. */
  private static Request.@Nullable Failure behind(Throwable thrown, Request request) {
    if (!hasStatus(thrown)) {
      return request.behind(Status.UNKNOWN.withDescription(thrown.getMessage()), new Metadata());
    }
    Metadata trailers = Status.trailersFromThrowable(thrown);
    return request.behind(
        Status.fromThrowable(thrown).withCause(null), trailers == null ? new Metadata() : trailers);
  }

  /**
   * Returns the verdict on a failure that points to none. While there is time to spend, the failure
   * is the handler's own, which may have recovered from an earlier timeout. Later it is most likely
   * an effect of the timeout, as when a rollback fails or a client of another library throws a
   * timeout of its own.
   */
  private static @Nullable Verdict likeliest(ActiveHop hop, Request request, List<Throwable> all) {
    long spendable = hop.remaining() - hop.reserve().toNanos();
    if (!Cancellations.isTimeout(spendable, hop.granted())) {
      return null;
    }
    Verdict verdict = request.latestVerdict();
    boolean partTimedOut = verdict != null && Request.isTimeout(verdict);
    if (!partTimedOut && (hop.remaining() <= 0 || all.stream().anyMatch(RouteFailure::isTimeout))) {
      verdict = hop.expired(Verdict.Stage.RUNNING);
    }
    if (verdict != null && hop.enforced() && !all.isEmpty()) {
      // The answer takes the exception's place, so nobody else may log what could be a bug.
      logger.log(Level.INFO, hop.label() + " threw as its time ran out", all.get(0));
    }
    return verdict;
  }

  /** The JDK's and other libraries' timeouts have no type in common. */
  private static boolean isTimeout(Throwable thrown) {
    return thrown.getClass().getSimpleName().contains("Timeout");
  }
}
