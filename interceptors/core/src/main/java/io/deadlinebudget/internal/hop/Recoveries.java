package io.deadlinebudget.internal.hop;

import io.deadlinebudget.event.Hop;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Remembers whether each handler recovers from each of its timeouts, and so how early the library
 * can answer for it without taking a result from the caller. Thread-safe; a race between two calls
 * only loses one of their counts.
 */
public final class Recoveries {
  /** A result is worth more than a verdict, so one late result outweighs this many failures. */
  private static final int PATIENCE = 20;

  /** After this many early answers with no recovery between them, none is expected. */
  private static final int HOPELESS = 3;

  /** A handler that gives up when it is cancelled is left to finish once in this many answers. */
  private static final int PROBE_INTERVAL = 200;

  /** Bounds the memory even if a service names its scopes after URLs. */
  private static final int MOST_KEPT = 1_000;

  private record Key(String method, String part) {
    Key(Hop call, Hop part) {
      this(call.label(), part.label());
    }
  }

  private record History(int waitsLeft, int answeredInARow, int untilProbe) {
    static final History NONE = new History(0, 0, 0);
  }

  private final Map<Key, History> histories = new ConcurrentHashMap<>();

  /**
   * Notes that a handler recovered in time, which is {@code late} if the answer was due by then.
   */
  public void recovered(Hop call, Hop part, boolean late) {
    put(call, part, new History(late ? PATIENCE : of(call, part).waitsLeft, 0, 0));
  }

  /** Notes that the answer made a handler give up. Only waiting can show if it would recover. */
  public void gaveUp(Hop call, Hop part) {
    History was = of(call, part);
    if (was.untilProbe == 0) {
      put(call, part, new History(Math.max(1, was.waitsLeft), 0, PROBE_INTERVAL));
    }
  }

  /** Returns whether the handler has lately never recovered from this timeout. */
  public boolean isHopeless(Hop call, Hop part) {
    return of(call, part).answeredInARow == HOPELESS;
  }

  /** Returns whether an answer that is due should go, and counts it either way. */
  public boolean allowsAnswer(Hop call, Hop part) {
    History was = of(call, part);
    boolean allows = was.waitsLeft == 0;
    put(
        call,
        part,
        allows
            ? new History(
                0, Math.min(HOPELESS, was.answeredInARow + 1), Math.max(0, was.untilProbe - 1))
            : new History(was.waitsLeft - 1, 0, was.untilProbe));
    return allows;
  }

  private History of(Hop call, Hop part) {
    return histories.getOrDefault(new Key(call, part), History.NONE);
  }

  private void put(Hop call, Hop part, History history) {
    if (histories.size() >= MOST_KEPT) {
      histories.clear();
    }
    histories.put(new Key(call, part), history);
  }
}
