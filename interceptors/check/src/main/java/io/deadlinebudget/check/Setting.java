package io.deadlinebudget.check;

import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * A length of time, and where it is set. One that is not set has a time that never matters, and the
 * place where it would be written.
 */
record Setting(Duration time, Place place) {
  /** The time of a limit that is not set. It is the furthest that gRPC lets a deadline be. */
  static final Duration UNLIMITED = Duration.ofDays(36_500);

  Setting {
    time = min(time, UNLIMITED);
  }

  /** Returns the shortest, and of equal ones the first. */
  static Setting shortest(Setting... settings) {
    return Collections.min(List.of(settings), Comparator.comparing(Setting::time));
  }

  /** Returns the longest, and of equal ones the first. */
  static Setting longest(Setting... settings) {
    return Collections.max(List.of(settings), Comparator.comparing(Setting::time));
  }

  static Duration min(Duration... times) {
    return Collections.min(Arrays.asList(times));
  }

  boolean isAbove(Duration other) {
    return time.compareTo(other) > 0;
  }
}
