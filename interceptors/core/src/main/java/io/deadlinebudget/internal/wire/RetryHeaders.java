package io.deadlinebudget.internal.wire;

import io.grpc.Metadata;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** The headers and trailers by which hops agree on who retries. Peers may send anything in them. */
public final class RetryHeaders {
  /** The pushback of a server that sent none. */
  public static final long NO_PUSHBACK = Long.MIN_VALUE;

  /** The pushback of a server that wants no further attempt. */
  public static final long STOP = -1;

  private static final Metadata.Key<String> PUSHBACK = key("grpc-retry-pushback-ms");
  private static final Metadata.Key<String> PREVIOUS_ATTEMPTS = key("grpc-previous-rpc-attempts");
  private static final Metadata.Key<String> RETRIED = key("deadline-budget-retried");
  private static final Pattern COUNT = Pattern.compile("\\+?[0-9]{1,10}");

  private RetryHeaders() {}

  private static Metadata.Key<String> key(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  /** Returns the last pushback in nanoseconds. As in gRFC A6, an unreadable one means stop. */
  public static long pushback(Metadata trailers) {
    String text = trailers.get(PUSHBACK);
    if (text == null) {
      return NO_PUSHBACK;
    }
    long millis = count(text);
    return millis < 0 ? STOP : TimeUnit.MILLISECONDS.toNanos(millis);
  }

  /** Removes any pushback. */
  public static void clearPushback(Metadata trailers) {
    trailers.discardAll(PUSHBACK);
  }

  /** Tells the caller not to retry. */
  public static void stopRetries(Metadata trailers) {
    replace(trailers, PUSHBACK, "-1");
  }

  /** Returns whether a call is a retry or a hedge, or was made while serving one. */
  public static boolean isRetried(Metadata headers) {
    String attempts = headers.get(PREVIOUS_ATTEMPTS);
    return (attempts != null && count(attempts) > 0) || "1".equals(headers.get(RETRIED));
  }

  /** Says that a call is made while serving a retry or a hedge. */
  public static void markRetried(Metadata headers) {
    replace(headers, RETRIED, "1");
  }

  /** Says how many attempts came before this one. */
  public static void setPreviousAttempts(Metadata headers, int attempts) {
    replace(headers, PREVIOUS_ATTEMPTS, Integer.toString(attempts));
  }

  /** Returns a copy, for metadata that someone else may still change or reuse. */
  public static Metadata copy(Metadata metadata) {
    Metadata copy = new Metadata();
    copy.merge(metadata);
    return copy;
  }

  private static void replace(Metadata metadata, Metadata.Key<String> key, String value) {
    metadata.discardAll(key);
    metadata.put(key, value);
  }

  /** Returns the non-negative {@code int} in {@code text}, or -1. */
  private static long count(String text) {
    long count = COUNT.matcher(text).matches() ? Long.parseLong(text) : -1;
    return count <= Integer.MAX_VALUE ? count : -1;
  }
}
