package io.deadlinebudget.check;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;

/** Shows times and names in a report. */
final class Text {
  private static final int NANO_DIGITS_IN_A_MILLISECOND = 6;

  private Text() {}

  static String millis(Duration time) {
    return inMillis(time).toPlainString() + "ms";
  }

  /** Milliseconds, to the nearest microsecond. */
  static BigDecimal inMillis(Duration time) {
    BigDecimal millis =
        BigDecimal.valueOf(time.toNanos(), NANO_DIGITS_IN_A_MILLISECOND)
            .setScale(3, RoundingMode.HALF_UP);
    return new BigDecimal(millis.stripTrailingZeros().toPlainString());
  }

  /** Keeps a name from a file from breaking a line or steering a terminal. */
  static String printable(String text) {
    return text.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]", "?");
  }
}
