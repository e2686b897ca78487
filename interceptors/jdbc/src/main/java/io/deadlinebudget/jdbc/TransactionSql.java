package io.deadlinebudget.jdbc;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds commits and rollbacks in SQL text, in one pass. */
final class TransactionSql {
  private static final Pattern ENDING =
      Pattern.compile(
          "(commit|rollback|end|abort|release|prepare\\s+(transaction|commit)"
              + "|xa\\s+(end|prepare|commit|rollback)|set\\s+autocommit)\\b",
          Pattern.CASE_INSENSITIVE);

  private static final Pattern DOLLAR_QUOTE = Pattern.compile("\\$([A-Za-z_]\\w*+)?\\$");

  private TransactionSql() {}

  /** Returns whether any statement of the text ends a transaction or a savepoint. */
  static boolean endsTransaction(String sql) {
    boolean atStart = true;
    int at = 0;
    while (at < sql.length()) {
      char next = sql.charAt(at);
      if (sql.startsWith("--", at)) {
        at = after(sql, "\n", at);
      } else if (sql.startsWith("/*", at)) {
        at = afterComment(sql, at);
      } else if (next == ';' || Character.isWhitespace(next)) {
        atStart |= next == ';';
        at++;
      } else if (atStart && ENDING.matcher(sql).region(at, sql.length()).lookingAt()) {
        return true;
      } else {
        atStart = false;
        at = afterToken(sql, at);
      }
    }
    return false;
  }

  /** Skips quoted text as a whole, and anything else by one character. */
  private static int afterToken(String sql, int at) {
    char first = sql.charAt(at);
    if (first == '\'' || first == '"') {
      return after(sql, String.valueOf(first), at + 1);
    }
    if (at > 0 && Character.isJavaIdentifierPart(sql.charAt(at - 1))) {
      return at + 1;
    }
    if (sql.regionMatches(true, at, "E'", 0, 2)) {
      int end = at + 2;
      while (end < sql.length() && sql.charAt(end) != '\'') {
        end += sql.charAt(end) == '\\' ? 2 : 1;
      }
      return end + 1;
    }
    if (first == '$') {
      Matcher quote = DOLLAR_QUOTE.matcher(sql).region(at, sql.length());
      if (quote.lookingAt()) {
        return after(sql, quote.group(), quote.end());
      }
    }
    return at + 1;
  }

  /** Comments nest, as in standard SQL. */
  private static int afterComment(String sql, int start) {
    int depth = 1;
    int at = start + 2;
    while (depth > 0 && at < sql.length()) {
      int step = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
      depth += step;
      at += step == 0 ? 1 : 2;
    }
    return at;
  }

  private static int after(String sql, String closing, int from) {
    int found = sql.indexOf(closing, from);
    return found < 0 ? sql.length() : found + closing.length();
  }
}
