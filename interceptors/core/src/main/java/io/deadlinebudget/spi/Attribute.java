package io.deadlinebudget.spi;

import io.deadlinebudget.event.Hop;
import java.util.Locale;

/** The names of the attributes, and the words that they take. */
final class Attribute {
  static final String SERVICE = "budget.service";
  static final String HOP = "budget.hop";
  static final String MODE = "budget.mode";
  static final String LIMIT = "budget.limit";
  static final String ORIGIN = "budget.origin";
  static final String REASON = "budget.reason";
  static final String HEDGE = "budget.hedge";
  static final String PRIORITY = "budget.priority";
  static final String METHOD = "grpc.method";
  static final String TARGET = "grpc.target";
  static final String STATUS = "grpc.status";

  /** The target of what has none. Some backends refuse a missing or an empty value. */
  static final String NONE = "none";

  /** Stands for the names beyond the most that are kept. */
  static final String OTHER = "other";

  private Attribute() {}

  /** Returns a constant as an attribute's value. */
  static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** Returns the word for a hop's mode. */
  static String mode(Hop hop) {
    return hop.enforced() ? "enforce" : "observe";
  }
}
