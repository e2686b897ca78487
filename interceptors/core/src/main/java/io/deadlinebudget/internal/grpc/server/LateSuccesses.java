package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.event.Hop;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Remembers which handlers recover from which timeout in the last moments before the deadline, when
 * an {@link EarlyAnswer} would take their result from the caller. Thread-safe.
 */
final class LateSuccesses {
  /** A result is worth more than a verdict, so one late success outweighs this many failures. */
  private static final int PATIENCE = 20;

  /** Bounds the memory even if a service names its scopes after URLs. */
  private static final int MOST_KEPT = 1_000;

  private record Key(String method, String part) {}

  private final Map<Key, Integer> waitsLeft = new ConcurrentHashMap<>();

  /** Notes that the handler of {@code call} recovered late after {@code part} had run out. */
  void note(Hop call, Hop part) {
    if (waitsLeft.size() >= MOST_KEPT) {
      waitsLeft.clear();
    }
    waitsLeft.put(new Key(call.label(), part.label()), PATIENCE);
  }

  /** Returns whether the handler keeps all of its time, and counts that against its patience. */
  boolean waitsFor(Hop call, Hop part) {
    Key key = new Key(call.label(), part.label());
    return waitsLeft.computeIfPresent(key, (same, waits) -> waits == 0 ? null : waits - 1) != null;
  }
}
