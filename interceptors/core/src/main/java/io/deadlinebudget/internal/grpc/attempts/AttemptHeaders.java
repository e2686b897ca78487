package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Metadata;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives each attempt of one call its headers. The interceptors beneath the wrapper run again for
 * each attempt, so that a token can be fresh. But later attempts start on other threads, where an
 * interceptor that reads a thread-local finds nothing, so they inherit any header that they lack.
 * Any thread may call it.
 */
final class AttemptHeaders {
  /** gRPC sets these for each stream. */
  private static final String RESERVED_PREFIX = "grpc-";

  private final Metadata callers;

  /** Starting a call changes its headers, so later attempts copy these untouched ones. */
  private final Metadata untouched;

  private volatile @Nullable Metadata inherited;

  AttemptHeaders(Metadata callers) {
    this.callers = callers;
    this.untouched = RetryHeaders.copy(callers);
  }

  /** Returns the headers with which to start an attempt. */
  Metadata forAttempt(int number) {
    if (number == 1 && inherited == null) {
      return callers;
    }
    Metadata headers = RetryHeaders.copy(untouched);
    if (number > 1) {
      RetryHeaders.setPreviousAttempts(headers, number - 1);
    }
    return headers;
  }

  /** Keeps what interceptors added for a first attempt that is dropped before it has a stream. */
  void inheritFromCaller() {
    if (inherited == null) {
      inherited = callers;
    }
  }

  /** Takes a stream's headers once the interceptors are done, and before credentials are added. */
  void complete(Metadata headers) {
    Metadata first = inherited;
    if (first == null) {
      inherited = RetryHeaders.copy(headers);
      return;
    }
    Set<String> present = headers.keys();
    Set<Metadata.Key<?>> missing = new HashSet<>();
    for (String name : first.keys()) {
      if (!present.contains(name) && !name.startsWith(RESERVED_PREFIX)) {
        missing.add(
            name.endsWith(Metadata.BINARY_HEADER_SUFFIX)
                ? Metadata.Key.of(name, Metadata.BINARY_BYTE_MARSHALLER)
                : Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER));
      }
    }
    headers.merge(first, missing);
  }
}
