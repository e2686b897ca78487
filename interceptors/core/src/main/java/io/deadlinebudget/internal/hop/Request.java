package io.deadlinebudget.internal.hop;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.wire.Causes;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What the calls made for one inbound call have in common: whether it is a retry, its cohort and
 * caller, and how they failed, which its own answer must take into account. Any thread may use it.
 */
public final class Request {
  private static final int MOST_RECENT = 16;

  /** Follows the parts of a request, which are its calls and scopes. Any thread may call it. */
  public interface Watcher {
    /** A part has begun, and was not refused. */
    void began(ActiveHop part);

    /** A part has run out of time. Its work may not have stopped yet. */
    void ranOut(ActiveHop part, Verdict verdict);
  }

  /**
   * A downstream failure.
   *
   * @param pushback as {@link RetryHeaders#pushback} reads it
   * @param stopsRetries whether this hop or one below has used up its retries
   */
  public record Failure(
      Status.Code code,
      @Nullable String description,
      long pushback,
      @Nullable Verdict verdict,
      boolean stopsRetries) {

    private boolean isQuotedBy(Status answer) {
      String text = answer.getDescription();
      if (text == null) {
        return false;
      }
      return (verdict != null && text.contains(verdict.toString()))
          || (description != null
              && !description.isEmpty()
              && answer.getCode() == code
              && text.contains(description));
    }
  }

  /**
   * A stream may make calls for ever. So a failure is known by its status and its trailers, which
   * are equal only to themselves, for as long as the handler holds on to either; and by its text
   * only while it is recent.
   */
  private record Failures(Map<Object, Failure> byIdentity, Deque<Failure> newestFirst) {}

  private final boolean retried;
  private final int cohort;
  private final @Nullable Object caller;

  private volatile @Nullable Watcher watcher;

  /** Null until a call fails. */
  @GuardedBy("this")
  private @Nullable Failures failures;

  public Request(boolean retried, int cohort, @Nullable Object caller) {
    this.retried = retried;
    this.cohort = cohort;
    this.caller = caller;
  }

  /** Returns the group, from 0 to 127, with which the request is shed at every hop. */
  public int cohort() {
    return cohort;
  }

  /** Returns the caller's name or connection. It is known only for a route that has admission. */
  public @Nullable Object caller() {
    return caller;
  }

  /** Returns whether a hop above has retried or hedged this request. */
  public boolean retried() {
    return retried;
  }

  /** Returns whether a verdict says that time ran out, as that of a shed call does not. */
  public static boolean isTimeout(Verdict verdict) {
    return verdict.limit() != Limit.OVERLOAD && verdict.stage() != Verdict.Stage.REPORTED;
  }

  /** Sets who follows the request's parts, or with null lets go of it. */
  public void watchWith(@Nullable Watcher watcher) {
    this.watcher = watcher;
  }

  boolean isWatched() {
    return watcher != null;
  }

  void began(ActiveHop part) {
    Watcher current = watcher;
    if (current != null && part.refusal() == null) {
      current.began(part);
    }
  }

  /** Notes the verdict on a part. One that is only observed has stopped no work. */
  void ended(ActiveHop part, @Nullable Verdict verdict) {
    Watcher current = watcher;
    if (current != null && verdict != null && part.enforced() && isTimeout(verdict)) {
      current.ranOut(part, verdict);
    }
  }

  /** Returns whether these very trailers came with the failure of a call or a scope. */
  public synchronized boolean received(Metadata trailers) {
    return failures != null && failures.byIdentity.containsKey(trailers);
  }

  /** Remembers a failure. Its status must not be an instance that other calls share. */
  public synchronized void record(
      Status status, Metadata trailers, @Nullable Verdict verdict, boolean gaveUp) {
    long pushback = RetryHeaders.pushback(trailers);
    boolean stops = gaveUp || pushback == RetryHeaders.STOP;
    Failure failure =
        new Failure(status.getCode(), status.getDescription(), pushback, verdict, stops);
    if (failures == null) {
      failures = new Failures(new WeakHashMap<>(4), new ArrayDeque<>(2));
    }
    failures.byIdentity.put(status, failure);
    failures.byIdentity.put(trailers, failure);
    failures.newestFirst.addFirst(failure);
    if (failures.newestFirst.size() > MOST_RECENT) {
      failures.newestFirst.removeLast();
    }
  }

  /**
   * Returns the failure that an answer passes on: it has that failure's trailers or status, has its
   * exception as a cause, quotes its verdict, or else has its code and quotes its description.
   */
  public @Nullable Failure behind(Status answer, Metadata trailers) {
    Throwable cause = answer.getCause();
    Object[] marks =
        cause == null
            ? new Object[] {trailers, answer}
            : new Object[] {trailers, answer, Causes.trailersOf(cause), Causes.statusOf(cause)};
    synchronized (this) {
      if (failures == null) {
        return null;
      }
      for (Object mark : marks) {
        Failure failure = failures.byIdentity.get(mark);
        if (failure != null) {
          return failure;
        }
      }
      return failures.newestFirst.stream()
          .filter(failure -> failure.isQuotedBy(answer))
          .findFirst()
          .orElse(null);
    }
  }

  /** Returns the verdict of the latest failure that has one. */
  public synchronized @Nullable Verdict latestVerdict() {
    if (failures != null) {
      for (Failure failure : failures.newestFirst) {
        if (failure.verdict != null) {
          return failure.verdict;
        }
      }
    }
    return null;
  }
}
