package io.deadlinebudget.check;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.deadlinebudget.check.Finding.Severity;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * What a {@link ChainCheck} found. It prints as text, with a waterfall for each entry. Immutable.
 */
public final class Report {
  private static final int BAR_WIDTH = 30;

  /** The worst case of the requests that come in at one entry. */
  record Entry(String name, List<Row> rows, Map<String, Long> mostCalls) {}

  private final Duration deadline;
  private final List<Finding> findings;
  final List<Entry> entries;

  Report(Duration deadline, List<Finding> findings, List<Entry> entries) {
    this.deadline = deadline;
    this.findings = findings;
    this.entries = entries;
  }

  /** Returns whether no finding is an error. */
  public boolean passed() {
    return errors() == 0;
  }

  /** Returns the errors, and then the warnings. */
  public List<Finding> findings() {
    return findings;
  }

  /**
   * Returns the most calls that one request can cause, with all retries and hedges. The keys are
   * full method names, and for scopes such as queries the service and the scope: {@code store
   * jdbc/query}.
   */
  public Map<String, Long> mostCalls() {
    Map<String, Long> most = new LinkedHashMap<>();
    entries.forEach(entry -> entry.mostCalls.forEach((hop, n) -> most.merge(hop, n, Math::max)));
    return Collections.unmodifiableMap(most);
  }

  /** Returns the whole report as JSON, with times in milliseconds. */
  public String toJson() {
    JsonObject json = new JsonObject();
    json.addProperty("passed", passed());
    json.addProperty("deadlineMillis", Text.inMillis(deadline));
    json.add("findings", array(findings.stream().map(Report::json).toList()));
    json.add("entries", array(entries.stream().map(Report::json).toList()));
    return new GsonBuilder().setPrettyPrinting().disableHtmlEscaping().create().toJson(json) + "\n";
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    for (Entry entry : entries) {
      draw(entry.rows, text);
      text.append("\nmost calls for one request\n");
      entry.mostCalls.forEach(
          (hop, calls) ->
              text.append(String.format(Locale.ROOT, "%6d  %s\n", calls, Text.printable(hop))));
      text.append('\n');
    }
    findings.forEach(finding -> text.append(finding).append('\n'));
    return text.append(passed() ? "passed" : "failed")
        .append(": " + count(errors(), "error"))
        .append(", " + count(findings.size() - errors(), "warning") + "\n")
        .toString();
  }

  private long errors() {
    return findings.stream().filter(finding -> finding.severity() == Severity.ERROR).count();
  }

  private static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  private void draw(List<Row> rows, StringBuilder text) {
    String title = "worst case";
    int width =
        rows.stream().mapToInt(row -> label(row).length()).reduce(title.length(), Math::max);
    String line = "%-" + width + "s %10s %10s %10s %8s |%-" + BAR_WIDTH + "s|%s\n";
    String end = Text.millis(deadline);
    String scale = "0" + " ".repeat(Math.max(1, BAR_WIDTH - 1 - end.length())) + end;
    text.append(line.formatted(title, "start", "granted", "takes", "attempts", scale, ""));
    for (Row row : rows) {
      int from = Math.min(column(row.start()), BAR_WIDTH - 1);
      int length = Math.max(1, column(row.start().plus(row.takes())) - from);
      text.append(
          line.formatted(
              label(row),
              Text.millis(row.start()),
              Text.millis(row.granted()),
              Text.millis(row.takes()),
              row.attempts(),
              " ".repeat(from) + (row.attempts() == 0 ? "x" : "#".repeat(length)),
              row.attempts() == 0 ? " not started" : ""));
    }
  }

  private int column(Duration time) {
    return (int) Math.round((double) time.toNanos() / deadline.toNanos() * BAR_WIDTH);
  }

  private static String label(Row row) {
    return "  ".repeat(row.depth()) + Text.printable(row.hop());
  }

  private static JsonObject json(Finding finding) {
    JsonObject json = new JsonObject();
    json.addProperty("severity", Finding.word(finding.severity()));
    json.addProperty("kind", Finding.word(finding.kind()));
    json.addProperty("file", finding.file());
    json.addProperty("path", finding.path());
    json.addProperty("message", finding.message());
    return json;
  }

  private static JsonObject json(Entry entry) {
    JsonObject mostCalls = new JsonObject();
    entry.mostCalls.forEach(mostCalls::addProperty);
    JsonObject json = new JsonObject();
    json.addProperty("name", entry.name);
    json.add("mostCalls", mostCalls);
    json.add("worstCase", array(entry.rows.stream().map(Report::json).toList()));
    return json;
  }

  private static JsonObject json(Row row) {
    JsonObject json = new JsonObject();
    json.addProperty("depth", row.depth());
    json.addProperty("hop", row.hop());
    json.addProperty("startMillis", Text.inMillis(row.start()));
    json.addProperty("grantedMillis", Text.inMillis(row.granted()));
    json.addProperty("takesMillis", Text.inMillis(row.takes()));
    json.addProperty("attempts", row.attempts());
    return json;
  }

  private static JsonArray array(List<JsonObject> elements) {
    JsonArray array = new JsonArray();
    elements.forEach(array::add);
    return array;
  }
}
