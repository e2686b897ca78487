package io.deadlinebudget.check;

import io.deadlinebudget.check.Finding.Kind;
import io.deadlinebudget.check.Finding.Severity;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Collects findings. A hop that is reached on several ways gets each kind of finding once. */
final class Findings {
  private record Key(Kind kind, Place place, String subject) {}

  private final Map<Key, Finding> found = new LinkedHashMap<>();

  /**
   * Adds a finding, unless one that is as severe has been made.
   *
   * @param message a format whose first argument is {@code subject}, followed by {@code details}
   */
  void add(
      Severity severity,
      Kind kind,
      Place place,
      String subject,
      String message,
      Object... details) {
    Object[] arguments = new Object[details.length + 1];
    arguments[0] = subject;
    System.arraycopy(details, 0, arguments, 1, details.length);
    Object[] shown =
        Arrays.stream(arguments).map(a -> a instanceof Duration d ? Text.millis(d) : a).toArray();
    found.merge(
        new Key(kind, place, subject),
        new Finding(severity, kind, place.file(), place.path(), message.formatted(shown)),
        (earlier, later) -> later.severity().compareTo(earlier.severity()) < 0 ? later : earlier);
  }

  void belowMinimum(String subject, Setting minimum, Duration room) {
    add(
        Severity.ERROR,
        Kind.DEADLINE_BELOW_MINIMUM,
        minimum.place(),
        subject,
        "%s gets only %s, which is below its minimum of %s; lower the minimum, or give the"
            + " request more time",
        room,
        minimum.time());
  }

  List<Finding> errorsFirst() {
    return found.values().stream().sorted(Comparator.comparing(Finding::severity)).toList();
  }
}
