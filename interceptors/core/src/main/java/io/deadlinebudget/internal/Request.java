package io.deadlinebudget.internal;

import io.deadlinebudget.event.Verdict;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.StatusRuntimeException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the calls made for one inbound call have in common: whether it is a retry, and which of them
 * failed in a way that its own answer must take into account. Any thread may use it; writers hold
 * its monitor.
 */
public final class Request {
  /** A stream may make calls for ever, and only a recent failure can be why it ends. */
  private static final int MOST_FAILURES = 16;

  private static final int MOST_CAUSES = 32;

  /**
   * A downstream failure, as the handler got it.
   *
   * @param stopsRetries whether this hop or one below has used up its retries
   */
  public record Failure(
      Status status, Metadata trailers, @Nullable Verdict verdict, boolean stopsRetries) {

    private boolean is(Status other, @Nullable Metadata otherTrailers) {
      return identical(status, other) || identical(trailers, otherTrailers);
    }

    private boolean isQuotedBy(Status other) {
      String text = status.getDescription();
      String otherText = other.getDescription();
      return text != null
          && !text.isEmpty()
          && otherText != null
          && other.getCode() == status.getCode()
          && otherText.contains(text);
    }

    private static boolean identical(Object one, @Nullable Object other) {
      return one == other;
    }
  }

  private final boolean retried;
  private volatile List<Failure> newestFirst = List.of();

  public Request(boolean retried) {
    this.retried = retried;
  }

  /** Returns whether a hop above has retried or hedged this request. */
  public boolean retried() {
    return retried;
  }

  /** Remembers a failure. Its status must not be an instance that other calls share. */
  public synchronized void record(Failure failure) {
    List<Failure> failures = new ArrayList<>(List.of(failure));
    failures.addAll(newestFirst.subList(0, Math.min(newestFirst.size(), MOST_FAILURES - 1)));
    newestFirst = failures;
  }

  /**
   * Returns the failure that an answer passes on: it has that failure's status or trailers, has its
   * exception among its causes, or has its code and quotes its description.
   */
  public @Nullable Failure behind(Status answer, Metadata trailers) {
    for (Failure failure : newestFirst) {
      if (failure.is(answer, trailers) || failure.isQuotedBy(answer) || caused(failure, answer)) {
        return failure;
      }
    }
    return null;
  }

  /** Returns the verdict of the latest failure that has one. */
  public @Nullable Verdict latestVerdict() {
    for (Failure failure : newestFirst) {
      if (failure.verdict != null) {
        return failure.verdict;
      }
    }
    return null;
  }

  private static boolean caused(Failure failure, Status answer) {
    Throwable cause = answer.getCause();
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++, cause = cause.getCause()) {
      if ((cause instanceof StatusRuntimeException e && failure.is(e.getStatus(), e.getTrailers()))
          || (cause instanceof StatusException c && failure.is(c.getStatus(), c.getTrailers()))) {
        return true;
      }
    }
    return false;
  }
}
