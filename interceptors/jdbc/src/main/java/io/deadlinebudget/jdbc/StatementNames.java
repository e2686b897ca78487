package io.deadlinebudget.jdbc;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names statements by their verb and first table, as in {@code jdbc/select:orders}. Each name makes
 * series in the metrics, so there is a limit to them. No literal becomes part of one. Thread-safe.
 */
final class StatementNames {
  private static final String OTHER = "jdbc/other";
  private static final Set<String> VERBS =
      Set.of("select", "insert", "update", "delete", "merge", "replace", "call");
  private static final Set<String> BEFORE_TABLE = Set.of("from", "into", "update", "call");
  private static final Set<String> MODIFIERS = Set.of("only", "ignore", "low_priority");
  private static final Pattern UNSAFE = Pattern.compile("[^a-z0-9_]");
  private static final int LONGEST_TABLE = 64;

  private final int limit;

  /** Added to only while holding its monitor, so that the limit is exact. */
  private final Set<String> given = ConcurrentHashMap.newKeySet();

  StatementNames(int limit) {
    this.limit = limit;
  }

  String of(@Nullable SqlText sql) {
    String name = sql == null ? OTHER : read(sql.tokens());
    if (name.equals(OTHER) || given.contains(name)) {
      return name;
    }
    synchronized (given) {
      if (given.size() < limit) {
        given.add(name);
      }
      return given.contains(name) ? name : OTHER;
    }
  }

  /** Looks only outside parentheses, which passes over subqueries and common table expressions. */
  private static String read(SqlTokens tokens) {
    String verb = null;
    boolean tableIsNext = false;
    boolean first = true;
    int depth = 0;
    while (tokens.next() && !tokens.isSymbol(';')) {
      depth += tokens.isSymbol('(') ? 1 : tokens.isSymbol(')') ? -1 : 0;
      if (depth > 0 || !tokens.isName()) {
        tableIsNext = false;
        continue;
      }
      String word = tokens.text();
      if (tableIsNext && !MODIFIERS.contains(word)) {
        return "jdbc/" + verb + ":" + table(word, tokens);
      }
      if (verb == null && VERBS.contains(word)) {
        verb = word;
      } else if (first && !word.equals("with")) {
        return OTHER;
      }
      first = false;
      tableIsNext |= verb != null && BEFORE_TABLE.contains(word);
    }
    return verb == null ? OTHER : "jdbc/" + verb;
  }

  /** Leaves out the schema, of which there may be one for each tenant. */
  private static String table(String firstPart, SqlTokens tokens) {
    String name = firstPart;
    while (tokens.next() && tokens.isSymbol('.') && tokens.next() && tokens.isName()) {
      name = tokens.text();
    }
    name = name.replace("\"", "").replace("`", "");
    return UNSAFE
        .matcher(name.substring(0, Math.min(name.length(), LONGEST_TABLE)))
        .replaceAll("_");
  }
}
