package io.deadlinebudget.load.scenario;

import java.util.Locale;

/**
 * One measured figure, held to one bound. A figure that is missing is a miss.
 *
 * @param pattern formats the figure, with its unit
 */
public record Check(
    String scenario, String figure, double measured, Side side, double bound, String pattern) {

  /** Where the figure must lie. */
  public enum Side {
    AT_LEAST,
    AT_MOST,
    BELOW
  }

  public boolean passed() {
    return switch (side) {
      case AT_LEAST -> measured >= bound;
      case AT_MOST -> measured <= bound;
      case BELOW -> measured < bound;
    };
  }

  public String measuredText() {
    return Double.isFinite(measured) ? String.format(Locale.ROOT, pattern, measured) : "none";
  }

  public String targetText() {
    return side.name().toLowerCase(Locale.ROOT).replace('_', ' ')
        + " "
        + String.format(Locale.ROOT, pattern, bound);
  }
}
