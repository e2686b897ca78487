package io.deadlinebudget.policy;

import java.util.Locale;

/**
 * How much a request matters when a server must shed some. The lowest, which is declared last, is
 * shed first. Peers of every release must read these, so the set is fixed.
 */
public enum Priority {
  /** What the business cannot do without, such as a checkout. */
  CRITICAL,

  /** A request that sets no priority. */
  NORMAL,

  /** What a user would hardly miss, such as a recommendation. */
  LOW,

  /** Work that nobody is waiting for, such as a batch job. */
  BACKGROUND;

  private final String label = name().toLowerCase(Locale.ROOT);

  /** Returns the lower-case word used in headers, policy files and metrics. */
  public String label() {
    return label;
  }
}
