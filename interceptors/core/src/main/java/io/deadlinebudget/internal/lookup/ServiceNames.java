package io.deadlinebudget.internal.lookup;

/** The rule for a service's name, which goes into headers, verdicts and metrics as it is. */
public final class ServiceNames {
  private static final int LONGEST = 64;

  /** The rule in words, for a refusal. */
  public static final String RULE = "1 to " + LONGEST + " of A-Z a-z 0-9 . _ -";

  private ServiceNames() {}

  /** Not a regular expression, whose matcher would cost each call more than its admission does. */
  public static boolean isValid(String name) {
    if (name.isEmpty() || name.length() > LONGEST) {
      return false;
    }
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      if (c > 'z' || !(Character.isLetterOrDigit(c) || c == '.' || c == '_' || c == '-')) {
        return false;
      }
    }
    return true;
  }
}
