package io.deadlinebudget.internal.json;

import java.util.Collection;
import java.util.Locale;
import java.util.Optional;
import java.util.TreeSet;

/** Finds the name that somebody probably meant. */
public final class Names {
  /** Comparing takes quadratic time, and nobody types a longer name by hand. */
  private static final int MAX_LENGTH = 200;

  private static final int CHARACTERS_PER_TYPO = 3;

  private Names() {}

  /**
   * Returns the known name that is closest to {@code name}, unless none is close. It sees through
   * case, a dot in place of the slash, a missing package or service, and typos.
   */
  public static Optional<String> nearest(String name, Collection<String> known) {
    return nearest(name, known, name.length() / CHARACTERS_PER_TYPO);
  }

  /** Does as {@link #nearest(String, Collection)}, with a chosen limit on the typos. */
  public static Optional<String> nearest(String name, Collection<String> known, int mostTypos) {
    if (name.length() > MAX_LENGTH) {
      return Optional.empty();
    }
    String written = fold(name);
    String nearest = null;
    int least = mostTypos + 1;
    for (String candidate : new TreeSet<>(known)) {
      int distance =
          candidate.length() > MAX_LENGTH
              ? least
              : distanceToAnyTail(written, fold(candidate), least);
      if (distance < least) {
        least = distance;
        nearest = candidate;
      }
    }
    return Optional.ofNullable(nearest);
  }

  private static String fold(String name) {
    return name.toLowerCase(Locale.ROOT).replace('/', '.');
  }

  /** Compares with the candidate and with what follows each of its dots, up to {@code bound}. */
  private static int distanceToAnyTail(String written, String candidate, int bound) {
    int least = bound;
    int start = 0;
    do {
      // Each character by which the lengths differ is an edit, so most tails need no comparing.
      if (Math.abs(candidate.length() - start - written.length()) < least) {
        least = Math.min(least, typos(written, candidate.substring(start)));
      }
      start = candidate.indexOf('.', start) + 1;
    } while (start > 0);
    return least;
  }

  /** The edit distance, in which swapping two neighbours counts as one edit. */
  private static int typos(String a, String b) {
    int[][] edits = new int[a.length() + 1][b.length() + 1];
    for (int i = 0; i <= a.length(); i++) {
      for (int j = 0; j <= b.length(); j++) {
        if (i == 0 || j == 0) {
          edits[i][j] = i + j;
          continue;
        }
        int replaced = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        edits[i][j] = Math.min(replaced, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
        if (i > 1
            && j > 1
            && a.charAt(i - 1) == b.charAt(j - 2)
            && a.charAt(i - 2) == b.charAt(j - 1)) {
          edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
      }
    }
    return edits[a.length()][b.length()];
  }
}
