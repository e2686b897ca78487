package io.deadlinebudget.jdbc;

import java.util.regex.Pattern;

/**
 * What can be told from the text of one or more statements. Where the text leaves a doubt, it gets
 * the more careful {@link Effect}. Not changed once {@link #read} has returned it.
 */
final class SqlText {
  /** Matches a statement's opening words, each of which is followed by a space. */
  private static final Pattern ENDS_TRANSACTION =
      Pattern.compile(
          "(commit|rollback|end|abort|release|unlock|prepare (transaction|commit)"
              + "|xa (end|prepare|commit|rollback)|set (session |local )?autocommit) ");

  private static final int OPENING_WORDS = 3;

  private final SqlTokens tokens;
  private Effect effect = Effect.READS;
  private boolean waitsForLock;

  private SqlText(SqlTokens tokens) {
    this.tokens = tokens;
    boolean more = true;
    while (more) {
      more = readStatement();
    }
  }

  /**
   * Reads SQL in MySQL's syntax or the standard one. A server setting decides whether a backslash
   * escapes a quote, so the unusual rule is tried if the usual one leaves a quote open.
   */
  static SqlText read(String sql, boolean mysql) {
    SqlText usual = new SqlText(new SqlTokens(sql, mysql, mysql));
    return usual.tokens.hasUnclosedQuote() ? new SqlText(new SqlTokens(sql, mysql, !mysql)) : usual;
  }

  Effect effect() {
    return effect;
  }

  /** Returns whether it calls MySQL's {@code GET_LOCK}. */
  boolean waitsForLock() {
    return waitsForLock;
  }

  SqlTokens tokens() {
    return tokens.again();
  }

  /** Reads up to the next semicolon, and returns whether there was one. */
  private boolean readStatement() {
    StringBuilder opening = new StringBuilder();
    int words = 0;
    String previous = "";
    boolean more;
    while ((more = tokens.next()) && !tokens.isSymbol(';')) {
      if (tokens.isName()) {
        String word = tokens.text();
        if (words == 0 ? !SqlWords.QUERY_STARTS.contains(word) : isWrite(previous, word)) {
          effect = effect.and(Effect.WRITES);
        }
        if (words++ < OPENING_WORDS) {
          opening.append(word).append(' ');
        }
        previous = previous.equals(".") ? "." + word : word;
      } else {
        if (tokens.isSymbol('(') && mayWrite(previous)) {
          effect = effect.and(Effect.MAY_WRITE);
          waitsForLock |= previous.equals("get_lock");
        }
        previous = tokens.isSymbol('.') ? "." : "";
      }
    }
    if (effect == Effect.WRITES && ENDS_TRANSACTION.matcher(opening).lookingAt()) {
      effect = Effect.ENDS_TRANSACTION;
    }
    return more;
  }

  private static boolean isWrite(String previous, String word) {
    boolean onlyLocksRows =
        word.equals("update") && (previous.equals("for") || previous.equals("key"));
    boolean advancesSequence = previous.equals("next") && word.equals("value");
    return advancesSequence || (SqlWords.WRITES.contains(word) && !onlyLocksRows);
  }

  /** A name that follows a schema's keeps its dot, so it is never taken for a built-in function. */
  private static boolean mayWrite(String function) {
    return !function.isEmpty() && !SqlWords.HARMLESS_CALLS.contains(function);
  }
}
