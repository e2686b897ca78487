package io.deadlinebudget.internal.json;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as a policy file spells them: a number and a unit, such as {@code 1.5s}. */
public final class Durations {
  private static final int NANO_DIGITS = 9;
  private static final Pattern FORM =
      Pattern.compile("(\\d{1,19}(?:\\.\\d{1,9})?|\\.\\d{1,9}) ?([a-z]{1,2})");
  private static final Map<String, ChronoUnit> UNITS =
      Map.of(
          "ns", ChronoUnit.NANOS,
          "us", ChronoUnit.MICROS,
          "ms", ChronoUnit.MILLIS,
          "s", ChronoUnit.SECONDS,
          "m", ChronoUnit.MINUTES,
          "h", ChronoUnit.HOURS);

  private Durations() {}

  /** Returns nothing unless the text is a whole number of nanoseconds that a Duration can hold. */
  public static Optional<Duration> parse(String text) {
    Matcher parts = FORM.matcher(text.strip());
    ChronoUnit unit = parts.matches() ? UNITS.get(parts.group(2)) : null;
    if (unit == null) {
      return Optional.empty();
    }
    BigDecimal[] wholeAndRest =
        new BigDecimal(parts.group(1))
            .multiply(seconds(unit.getDuration()))
            .divideAndRemainder(BigDecimal.ONE);
    try {
      return Optional.of(
          Duration.ofSeconds(
              wholeAndRest[0].longValueExact(),
              wholeAndRest[1].movePointRight(NANO_DIGITS).longValueExact()));
    } catch (ArithmeticException e) {
      return Optional.empty();
    }
  }

  /** Writes a duration exactly: in milliseconds if it is under a second, and else in seconds. */
  public static String format(Duration duration) {
    return duration.toSeconds() == 0
        ? seconds(duration).movePointRight(3).stripTrailingZeros().toPlainString() + "ms"
        : formatInSeconds(duration);
  }

  /** Writes a duration exactly, as a service config spells it. */
  public static String formatInSeconds(Duration duration) {
    return seconds(duration).stripTrailingZeros().toPlainString() + "s";
  }

  private static BigDecimal seconds(Duration duration) {
    return BigDecimal.valueOf(duration.toNanosPart(), NANO_DIGITS)
        .add(BigDecimal.valueOf(duration.toSeconds()));
  }
}
