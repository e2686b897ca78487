package io.deadlinebudget.load.report;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * Draws a small SVG. It has no background, and its colours read on light and dark pages.
 *
 * @param unit follows each number on the vertical axis
 */
record Chart(String title, String unit, List<Series> series) {
  private static final List<String> COLOURS =
      List.of("#2f81f7", "#12a594", "#d9822b", "#e5534b", "#a371f7", "#b08800");
  private static final String INK = "#7d8590";
  private static final int WIDTH = 640;
  private static final int LEFT = 56;
  private static final int RIGHT = WIDTH - 20;
  private static final int TOP = 44;
  private static final int BOTTOM = 250;
  private static final int LEGEND = BOTTOM + 62;
  private static final int LINE_HEIGHT = 20;

  /** One value for each position on the horizontal axis. NaN leaves one out. */
  record Series(String name, List<Double> values) {}

  /** Draws a line for each series, through its values at {@code xs}. */
  String lines(String axis, List<Double> xs, List<Double> ticks, String tickPattern) {
    double from = Math.min(xs.get(0), ticks.get(0));
    double span = Math.max(xs.get(xs.size() - 1), ticks.get(ticks.size() - 1)) - from;
    StringBuilder marks = new StringBuilder();
    for (double tick : ticks) {
      marks.append(text(x((tick - from) / span), BOTTOM + 18, "middle", format(tickPattern, tick)));
    }
    // The first series is drawn last, so that it is on top.
    for (int s = series.size() - 1; s >= 0; s--) {
      List<Double> values = series.get(s).values();
      String points =
          IntStream.range(0, xs.size())
              .filter(i -> Double.isFinite(values.get(i)))
              .mapToObj(i -> format("%.1f,%.1f", x((xs.get(i) - from) / span), y(values.get(i))))
              .collect(joining(" "));
      marks.append(
          format(
              "<polyline points='%s' fill='none' stroke='%s' stroke-width='2.5'/>\n",
              points, colour(s)));
    }
    return frame(axis, marks);
  }

  /** Draws a group of bars for each label, with the value over each bar. */
  String bars(String axis, List<String> labels, String valuePattern) {
    StringBuilder marks = new StringBuilder();
    double width = 0.8 * (RIGHT - LEFT) / labels.size() / series.size();
    for (int group = 0; group < labels.size(); group++) {
      marks.append(
          text(x((group + 0.5) / labels.size()), BOTTOM + 18, "middle", labels.get(group)));
      for (int s = 0; s < series.size(); s++) {
        double value = series.get(s).values().get(group);
        double left = x((group + 0.1) / labels.size()) + s * width;
        if (Double.isFinite(value)) {
          marks.append(
              format(
                  "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>\n",
                  left + 1, y(value), width - 2, BOTTOM - y(value), colour(s)));
          marks.append(text(left + width / 2, y(value) - 4, "middle", format(valuePattern, value)));
        }
      }
    }
    return frame(axis, marks);
  }

  private String frame(String axis, CharSequence marks) {
    StringBuilder svg = new StringBuilder();
    int height = LEGEND + (series.size() + 1) / 2 * LINE_HEIGHT - 8;
    svg.append(
        format(
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %1$d %2$d'"
                + " role='img' font-family='sans-serif' font-size='12' fill='%s'>\n"
                + "<title>%s</title>\n"
                + "<text x='%d' y='20' font-size='15' font-weight='bold'>%4$s</text>\n",
            WIDTH, height, INK, Table.escape(title), LEFT));
    for (int tick = 0; tick * step() <= top(); tick++) {
      double y = y(tick * step());
      svg.append(
          format(
              "<path d='M%d %.1fH%d' stroke='%s' stroke-opacity='0.3'/>\n", LEFT, y, RIGHT, INK));
      svg.append(text(LEFT - 6, y + 4, "end", format("%.0f%s", tick * step(), unit)));
    }
    svg.append(marks).append(text(x(0.5), BOTTOM + 38, "middle", axis));
    for (int s = 0; s < series.size(); s++) {
      double left = x(s % 2 * 0.54);
      int line = LEGEND + s / 2 * LINE_HEIGHT;
      svg.append(
          format(
              "<rect x='%.1f' y='%d' width='12' height='10' fill='%s'/>\n",
              left, line - 9, colour(s)));
      svg.append(text(left + 18, line, "start", series.get(s).name()));
    }
    return svg.append("</svg>\n").toString();
  }

  private double top() {
    return series.stream()
        .flatMap(one -> one.values().stream())
        .filter(Double::isFinite)
        .reduce(1.0, Math::max);
  }

  /** Returns 1, 2 or 5 times a power of ten, for six grid lines or fewer. */
  private double step() {
    double least = Math.max(1, top() / 6);
    double power = Math.pow(10, Math.floor(Math.log10(least)));
    return power * IntStream.of(1, 2, 5).filter(n -> n * power >= least).findFirst().orElse(10);
  }

  private static double x(double share) {
    return LEFT + share * (RIGHT - LEFT);
  }

  private double y(double value) {
    return BOTTOM - value / top() * (BOTTOM - TOP);
  }

  private static String colour(int series) {
    return COLOURS.get(series % COLOURS.size());
  }

  private static String text(double x, double y, String anchor, String text) {
    return format(
        "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, Table.escape(text));
  }

  @SuppressWarnings("AnnotateFormatMethod") // Some patterns are not constants.
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
