package io.deadlinebudget.load.report;

import com.google.errorprone.annotations.FormatMethod;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.scenario.Row;
import io.deadlinebudget.load.scenario.Scoreboard;
import io.deadlinebudget.load.scenario.Scoreboard.Cell;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Lays the scoreboard out, as text and as a coloured SVG. A cell that is behind also has a mark, so
 * neither needs colour to be read.
 */
final class Grid {
  private static final String TITLE = "Is it ever worse?";
  private static final String WITHIN = "Rows within 1 point of the best";
  private static final String WORST = "Worst loss, in points";

  /** A cell that is more points behind than this is far behind. */
  private static final double FAR = 10;

  private static final int MARGIN = 10;
  private static final int LABEL_WIDTH = 215;
  private static final int CELL_WIDTH = 112;
  private static final int LINE_HEIGHT = 19;

  /** How far a line's box reaches above its text's baseline. */
  private static final int ASCENT = 13;

  /** Where a cell's success ends, and where its calls end, from the cell's left edge. */
  private static final int SUCCESS_END = 52;

  private static final int CALLS_END = CELL_WIDTH - 5;

  /** The title, the verdict, the legend, a gap and the header. */
  private static final int LINES_ABOVE = 5;

  private final Scoreboard board;
  private final List<Contender> columns;

  Grid(Scoreboard board) {
    this.board = board;
    this.columns = board.columns();
  }

  Table table() {
    List<List<String>> lines = new ArrayList<>();
    for (Row row : board.rows()) {
      lines.add(line(row.label(), contender -> asText(board.cell(row, contender))));
    }
    lines.add(line(WITHIN, this::within));
    lines.add(line(WORST, this::worst));
    return new Table(TITLE, line("Success (spread), backend calls", Contender::name), lines);
  }

  private List<String> line(String label, Function<Contender, String> cell) {
    return Stream.concat(Stream.of(label), columns.stream().map(cell)).toList();
  }

  private static String asText(Cell cell) {
    return format(
        "%5.1f%s %.2fx%s",
        cell.success(),
        spread(" (", cell, ")"),
        cell.backendCalls(),
        cell.behind() ? " behind" : "");
  }

  private static String spread(String before, Cell cell, String after) {
    return Double.isNaN(cell.spread()) ? "" : format("%s%.1f%s", before, cell.spread(), after);
  }

  String svg() {
    int width = left(columns.size()) + MARGIN;
    int line = LINES_ABOVE;
    int height = baseline(line + board.rows().size() + 2) + MARGIN;
    StringBuilder svg = new StringBuilder(head(width, height));
    svg.append(text(MARGIN, 1, "bold", TITLE + " " + board.verdict()));
    svg.append(
        text(
            MARGIN,
            2,
            "",
            "Each cell: the percentage of requests answered in time, ± half of its range over the"
                + " seeds, and the calls that reached the backend for each request."));
    svg.append(
        text(
            MARGIN,
            3,
            "",
            format(
                "▽ is over %.0f point behind the row's best, and ▼ over %.0f.",
                Scoreboard.TOLERANCE, FAR)));
    svg.append(boldLine(line, "", Contender::name));
    for (Row row : board.rows()) {
      svg.append(text(MARGIN, ++line, "", row.label()));
      for (int column = 0; column < columns.size(); column++) {
        svg.append(box(left(column), line, board.cell(row, columns.get(column))));
      }
    }
    svg.append(boldLine(line + 1, WITHIN, this::within));
    svg.append(boldLine(line + 2, WORST, this::worst));
    return svg.append("</svg>\n").toString();
  }

  /** It has a background of its own, so that it reads on light and dark pages alike. */
  private static String head(int width, int height) {
    return format(
        """
        <svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %1$d %2$d' \
        role='img' font-family='Helvetica,Arial,sans-serif' font-size='12' fill='#1f2328'>
        <title>%s</title>
        <style>.bold{font-weight:bold}.mid{text-anchor:middle}.end{text-anchor:end}\
        .small{font-size:9px}.best{fill:#d3f0dc}.behind{fill:#fde7a9}.far{fill:#f5a9a0}</style>
        <rect width='%1$d' height='%2$d' fill='#fff'/>
        """,
        width, height, TITLE);
  }

  private String within(Contender contender) {
    return board.rowsWithinTolerance(contender) + " of " + board.rows().size();
  }

  private String worst(Contender contender) {
    return format("%.1f", board.worstLoss(contender));
  }

  private String boldLine(int line, String label, Function<Contender, String> cell) {
    StringBuilder svg = new StringBuilder(text(MARGIN, line, "", label));
    for (int column = 0; column < columns.size(); column++) {
      svg.append(
          text(left(column) + CELL_WIDTH / 2, line, "bold mid", cell.apply(columns.get(column))));
    }
    return svg.toString();
  }

  private static String box(int left, int line, Cell cell) {
    boolean far = cell.loss() > FAR;
    String colour = far ? "far" : cell.behind() ? "behind" : "best";
    String mark = far ? "▼" : cell.behind() ? "▽" : "";
    return format(
            "<rect x='%d' y='%d' width='%d' height='%d' class='%s'/>\n",
            left + 1, baseline(line) - ASCENT, CELL_WIDTH - 2, LINE_HEIGHT - 1, colour)
        + text(left + 4, line, "", mark)
        + text(left + SUCCESS_END, line, "end", format("%.1f", cell.success()))
        + text(left + SUCCESS_END + 1, line, "small", spread("±", cell, ""))
        + text(left + CALLS_END, line, "small end", format("%.2f×", cell.backendCalls()));
  }

  private static String text(int x, int line, String classes, String text) {
    return text.isEmpty()
        ? ""
        : format(
            "<text x='%d' y='%d' class='%s'>%s</text>\n",
            x, baseline(line), classes, Table.escape(text));
  }

  private static int left(int column) {
    return MARGIN + LABEL_WIDTH + column * CELL_WIDTH;
  }

  private static int baseline(int line) {
    return line * LINE_HEIGHT;
  }

  @FormatMethod
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
