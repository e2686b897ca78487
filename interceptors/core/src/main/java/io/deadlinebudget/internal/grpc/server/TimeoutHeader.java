package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Metadata;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the caller's deadline on hosts that leave it out of the Context, as Armeria does. */
final class TimeoutHeader {
  private static final Metadata.Key<String> KEY =
      Metadata.Key.of("grpc-timeout", Metadata.ASCII_STRING_MARSHALLER);
  private static final Pattern FORM = Pattern.compile("(?!0+[^0-9])([0-9]{1,8})([HMSmun])");
  private static final Map<String, ChronoUnit> UNITS =
      Map.of(
          "H", ChronoUnit.HOURS,
          "M", ChronoUnit.MINUTES,
          "S", ChronoUnit.SECONDS,
          "m", ChronoUnit.MILLIS,
          "u", ChronoUnit.MICROS,
          "n", ChronoUnit.NANOS);

  private TimeoutHeader() {}

  /**
   * Adds the header's deadline if the Context has none. A malformed header counts as absent. So
   * does zero, which Armeria reads as no limit, and which its older clients send to mean that.
   */
  static Inheritance addTo(Inheritance from, Metadata headers) {
    String text = from.deadline() == null ? headers.get(KEY) : null;
    Matcher parts = text == null ? null : FORM.matcher(text);
    if (parts == null || !parts.matches()) {
      return from;
    }
    long timeout = Nanos.of(Duration.of(Long.parseLong(parts.group(1)), UNITS.get(parts.group(2))));
    return new Inheritance(
        from.context(),
        from.service(),
        from.settings(),
        from.parent(),
        from.deadlineAfter(timeout),
        from.now(),
        timeout);
  }
}
