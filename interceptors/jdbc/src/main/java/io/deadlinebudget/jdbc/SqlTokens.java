package io.deadlinebudget.jdbc;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits SQL into tokens in one pass, leaving out comments. For one thread. */
final class SqlTokens {
  private enum Kind {
    WORD,
    QUOTED_NAME,
    LITERAL,
    SYMBOL
  }

  private static final Pattern DOLLAR_QUOTE = Pattern.compile("\\$([A-Za-z_]\\w*+)?\\$");

  /** MySQL runs the text of a comment that opens like this. The digits are a server version. */
  private static final Pattern EXECUTABLE_COMMENT = Pattern.compile("/\\*M?!\\d*");

  private final String sql;
  private final boolean mysql;
  private final boolean backslashEscapes;
  private Kind kind = Kind.SYMBOL;
  private int start;
  private int end;
  private boolean inExecutableComment;
  private boolean unclosedQuote;

  SqlTokens(String sql, boolean mysql, boolean backslashEscapes) {
    this.sql = sql;
    this.mysql = mysql;
    this.backslashEscapes = backslashEscapes;
  }

  /** Moves to the next token, and returns whether there is one. */
  boolean next() {
    start = end;
    while (start < sql.length()) {
      int skipped = afterSpaceOrComment(start);
      if (skipped == start) {
        readToken();
        return true;
      }
      start = skipped;
    }
    return false;
  }

  /** Returns the same text's tokens, from the start. */
  SqlTokens again() {
    return new SqlTokens(sql, mysql, backslashEscapes);
  }

  /** Returns whether the token is a keyword, a number or a name, quoted or not. */
  boolean isName() {
    return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
  }

  boolean isSymbol(char symbol) {
    return kind == Kind.SYMBOL && sql.charAt(start) == symbol;
  }

  /** Returns the token in lower case, with its quotes if it has any. */
  String text() {
    return sql.substring(start, end).toLowerCase(Locale.ROOT);
  }

  /** Returns whether the text has ended inside quotes. */
  boolean hasUnclosedQuote() {
    return unclosedQuote;
  }

  private void readToken() {
    char first = sql.charAt(start);
    Matcher dollars = first == '$' && !mysql ? matchAt(DOLLAR_QUOTE, start) : null;
    if (first == '\'') {
      readQuoted(Kind.LITERAL, start, backslashEscapes);
    } else if (first == '"' || first == '`') {
      readQuoted(Kind.QUOTED_NAME, start, first == '"' && mysql && backslashEscapes);
    } else if (!mysql && (first == 'E' || first == 'e') && sql.startsWith("'", start + 1)) {
      readQuoted(Kind.LITERAL, start + 1, true);
    } else if (dollars != null && dollars.lookingAt()) {
      kind = Kind.LITERAL;
      end = after(dollars.group(), dollars.end());
    } else {
      kind = Character.isJavaIdentifierPart(first) ? Kind.WORD : Kind.SYMBOL;
      end = start + 1;
      while (kind == Kind.WORD
          && end < sql.length()
          && Character.isJavaIdentifierPart(sql.charAt(end))) {
        end++;
      }
    }
  }

  private void readQuoted(Kind quoted, int opening, boolean escapes) {
    char quote = sql.charAt(opening);
    kind = quoted;
    for (int at = opening + 1; at < sql.length(); at++) {
      char next = sql.charAt(at);
      boolean doubled = next == quote && at + 1 < sql.length() && sql.charAt(at + 1) == quote;
      if (doubled || (escapes && next == '\\')) {
        at++;
      } else if (next == quote) {
        end = at + 1;
        return;
      }
    }
    end = sql.length();
    unclosedQuote = true;
  }

  /** Returns {@code at} itself if a token starts there. */
  private int afterSpaceOrComment(int at) {
    char first = sql.charAt(at);
    if (Character.isWhitespace(first)) {
      return at + 1;
    }
    if (startsLineComment(at)) {
      return after("\n", at);
    }
    if (inExecutableComment && sql.startsWith("*/", at)) {
      inExecutableComment = false;
      return at + 2;
    }
    if (!sql.startsWith("/*", at)) {
      return at;
    }
    if (!mysql) {
      return afterNestedComment(at);
    }
    Matcher executable = matchAt(EXECUTABLE_COMMENT, at);
    if (executable.lookingAt()) {
      inExecutableComment = true;
      return executable.end();
    }
    return after("*/", at + 2);
  }

  /** In PostgreSQL {@code #} is an operator, and in MySQL {@code 1--1} is a subtraction. */
  private boolean startsLineComment(int at) {
    if (sql.charAt(at) == '#') {
      boolean startsStatement = end == 0 || sql.charAt(end - 1) == ';';
      return mysql || startsStatement;
    }
    return sql.startsWith("--", at)
        && (!mysql || at + 2 == sql.length() || Character.isWhitespace(sql.charAt(at + 2)));
  }

  private int afterNestedComment(int opening) {
    int depth = 1;
    int at = opening + 2;
    while (depth > 0 && at < sql.length()) {
      int step = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
      depth += step;
      at += step == 0 ? 1 : 2;
    }
    return at;
  }

  private int after(String closing, int from) {
    int found = sql.indexOf(closing, from);
    return found < 0 ? sql.length() : found + closing.length();
  }

  private Matcher matchAt(Pattern pattern, int at) {
    return pattern.matcher(sql).region(at, sql.length());
  }
}
