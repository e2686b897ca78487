package io.deadlinebudget.load.report;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A titled table of text. */
record Table(String title, List<String> header, List<List<String>> rows) {
  static final String MISS = "MISS";

  /** Pads the columns, so that it reads in a terminal as well. */
  String markdown() {
    int[] widths =
        IntStream.range(0, header.size())
            .map(
                column ->
                    Stream.concat(Stream.of(header), rows.stream())
                        .mapToInt(row -> row.get(column).length())
                        .reduce(3, Math::max))
            .toArray();
    List<String> rule = IntStream.of(widths).mapToObj("-"::repeat).toList();
    return Stream.concat(Stream.of(header, rule), rows.stream())
        .map(
            row ->
                IntStream.range(0, widths.length)
                    .mapToObj(i -> row.get(i) + " ".repeat(widths[i] - row.get(i).length()))
                    .collect(joining(" | ", "| ", " |\n")))
        .collect(joining("", "## " + title + "\n\n", "\n"));
  }

  String html() {
    return "<h2>%s</h2>\n<table>\n%s%s</table>\n"
        .formatted(
            escape(title),
            htmlRow("th", header),
            rows.stream().map(row -> htmlRow("td", row)).collect(joining()));
  }

  private static String htmlRow(String tag, List<String> cells) {
    return cells.stream()
        .map(cell -> "<" + tag + ">" + escape(cell) + "</" + tag + ">")
        .collect(joining("", cells.contains(MISS) ? "<tr class=\"miss\">" : "<tr>", "</tr>\n"));
  }

  /** Makes text safe between the tags of HTML and SVG. */
  static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
