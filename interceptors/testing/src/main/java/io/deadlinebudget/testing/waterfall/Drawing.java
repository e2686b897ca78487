package io.deadlinebudget.testing.waterfall;

import io.deadlinebudget.event.Attempt;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.event.Verdict;
import io.grpc.Status;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Lays rows out as a table with a tree on the left and a time bar for each. */
final class Drawing {
  private static final int WIDTH = 100;
  private static final int MAX_NAME = 40;
  private static final int MIN_BAR = 14;
  private static final String FIGURES = " %8s %7s %7s %7s %3s ";

  /** {@code indent} leads the row's notes. */
  private record Line(Row row, String name, String indent) {}

  private final List<Line> lines = new ArrayList<>();
  private final int nameWidth;
  private final int barWidth;
  private final Duration span;

  private Drawing(List<Row> rows) {
    Set<Row> below = new HashSet<>();
    rows.forEach(row -> below.addAll(row.children()));
    rows.stream().filter(row -> !below.contains(row)).forEach(row -> add(row, "", ""));
    nameWidth = lines.stream().mapToInt(line -> line.name().length()).reduce(3, Math::max);
    int outcomeWidth = rows.stream().mapToInt(row -> outcome(row).length()).reduce(7, Math::max);
    int figuresWidth = FIGURES.formatted("", "", "", "", "").length();
    barWidth = Math.max(MIN_BAR, WIDTH - nameWidth - figuresWidth - outcomeWidth - 3);
    span =
        rows.stream()
            .map(row -> end(row).plus(row.overrun()))
            .max(Comparator.naturalOrder())
            .orElseThrow();
  }

  static String of(List<Row> rows) {
    return rows.isEmpty() ? "(no hops)\n" : new Drawing(rows).text();
  }

  /** Keeps a name that a peer chose from steering the terminal. */
  static String plain(String name) {
    return name.replaceAll("[^ -~]", "?");
  }

  private void add(Row row, String branch, String trunk) {
    String name = branch + name(row.hop());
    List<Row> children = row.children();
    lines.add(
        new Line(
            row,
            name.length() > MAX_NAME ? name.substring(0, MAX_NAME - 2) + ".." : name,
            trunk + (children.isEmpty() ? "  " : "| ")));
    for (int i = 0; i < children.size(); i++) {
      boolean last = i == children.size() - 1;
      add(children.get(i), trunk + (last ? "`-" : "+-"), trunk + (last ? "  " : "| "));
    }
  }

  private String text() {
    String format = "%-" + nameWidth + "s" + FIGURES + "|%s| %s\n";
    String axis = ("0%" + (barWidth - 1) + "s").formatted(time(span));
    StringBuilder text = new StringBuilder();
    text.append(
        String.format(
            format, "hop", "received", "reserve", "granted", "spent", "att", axis, "outcome"));
    for (Line line : lines) {
      Row row = line.row();
      boolean calls = row.hop().kind() == Hop.Kind.OUTBOUND;
      text.append(
          String.format(
              format,
              line.name(),
              time(row.received()),
              row.reserve().isZero() ? "-" : time(row.reserve()),
              time(row.granted()),
              time(row.outcome().map(Outcome::spent)),
              row.outcome().filter(unused -> calls).map(end -> "" + end.attempts()).orElse(""),
              bar(row),
              outcome(row)));
      notes(row).forEach(note -> text.append(line.indent()).append(note).append('\n'));
    }
    return text.toString();
  }

  private static String name(Hop hop) {
    String method = plain(hop.method());
    int slash = method.lastIndexOf('/');
    if (hop.kind() == Hop.Kind.INBOUND) {
      return hop.service() + " " + method.substring(slash + 1);
    } else if (hop.kind() == Hop.Kind.OUTBOUND) {
      return "> " + method.substring(method.lastIndexOf('.', slash) + 1);
    }
    return hop.kind() == Hop.Kind.ENTRY ? hop.service() + " " + method : "[" + method + "]";
  }

  private static String outcome(Row row) {
    if (row.outcome().isEmpty()) {
      return "open";
    }
    String code = row.code() == Status.Code.DEADLINE_EXCEEDED ? "DEADLINE" : row.code().name();
    String would = row.hop().enforced() ? " " : " observed ";
    return code + row.verdict().map(verdict -> would + verdict.limit().label()).orElse("");
  }

  private static List<String> notes(Row row) {
    List<String> notes = new ArrayList<>();
    if (row.attempts().size() > 1) {
      notes.add(
          row.attempts().stream()
              .sorted(Comparator.comparingInt(Attempt::number))
              .map(each -> (each.hedge() ? "hedge " : "") + each.code() + " " + time(each.spent()))
              .collect(Collectors.joining(", ", "attempts: ", "")));
    }
    row.decisions().stream()
        .filter(decision -> !decision.allowed())
        .map(Drawing::refusal)
        .distinct()
        .forEach(notes::add);
    if (row.children().isEmpty()) {
      row.verdict().flatMap(Drawing::need).ifPresent(notes::add);
    }
    if (!row.overrun().isZero()) {
      notes.add("went on for " + time(row.overrun()) + " after its caller had left");
    }
    return notes;
  }

  private static String refusal(RetryDecision decision) {
    String reason = decision.reason().name().toLowerCase(Locale.ROOT).replace('_', ' ');
    return (decision.hedge() ? "no hedge: " : "no retry: ") + reason;
  }

  private static Optional<String> need(Verdict verdict) {
    return verdict
        .needed()
        .map(needed -> "not started: needs " + time(needed) + ", had " + time(verdict.budget()));
  }

  /** Work is #, a wait for an answer =, a queue or a backoff ., and an overrun !. */
  private String bar(Row row) {
    char[] cells = new char[barWidth];
    Arrays.fill(cells, ' ');
    char mark = row.hop().kind() == Hop.Kind.OUTBOUND ? '=' : '#';
    Duration end = row.outcome().isPresent() ? end(row) : span;
    if (!row.overrun().isZero()) {
      fill(cells, end, end.plus(row.overrun()), '!');
    }
    fill(cells, row.start(), end, '.');
    if (row.attempts().isEmpty() || row.outcome().isEmpty()) {
      Duration queued = row.outcome().map(Outcome::queued).orElse(Duration.ZERO);
      fill(cells, row.start().plus(queued), end, mark);
    }
    for (Attempt attempt : row.attempts()) {
      Duration start = row.start().plusNanos(attempt.startNanos() - row.hop().startNanos());
      fill(cells, start, start.plus(attempt.spent()), mark);
    }
    return new String(cells);
  }

  private void fill(char[] cells, Duration from, Duration to, char mark) {
    int first = Math.min(barWidth - 1, cell(from));
    Arrays.fill(cells, first, Math.max(first + 1, cell(to)), mark);
  }

  private int cell(Duration time) {
    double share = (double) time.toNanos() / (double) Math.max(1, span.toNanos());
    return (int) Math.round(Math.max(0, Math.min(1, share)) * barWidth);
  }

  private static Duration end(Row row) {
    return row.start().plus(row.outcome().map(Outcome::spent).orElse(Duration.ZERO));
  }

  private static String time(Optional<Duration> time) {
    return time.map(Drawing::time).orElse("-");
  }

  private static String time(Duration time) {
    BigDecimal millis = BigDecimal.valueOf(time.toNanos(), 6).setScale(1, RoundingMode.HALF_UP);
    boolean seconds = time.toMillis() >= 10_000;
    BigDecimal figure = seconds ? millis.movePointLeft(3) : millis;
    int digits = Math.max(3, figure.precision() - figure.scale());
    return figure.round(new MathContext(digits)).stripTrailingZeros().toPlainString()
        + (seconds ? "s" : "ms");
  }
}
