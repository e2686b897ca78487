package io.deadlinebudget.policy;

import java.time.Duration;
import java.util.Objects;

/** Refuses a bad setting with its name, its value and what is allowed. */
final class Checks {
  private Checks() {}

  static Duration positive(String setting, Duration value) {
    Objects.requireNonNull(value, setting);
    require(!value.isNegative() && !value.isZero(), setting, "more than zero", value);
    return value;
  }

  static void require(boolean holds, String setting, String allowed, Object value) {
    if (!holds) {
      throw new IllegalArgumentException(setting + " must be " + allowed + ", but was " + value);
    }
  }

  /** Only a request has a handler to interrupt. */
  static BudgetPolicy.Section interruptible(BudgetPolicy.Section section) {
    require(
        section == BudgetPolicy.Section.INBOUND || section == BudgetPolicy.Section.ENTRIES,
        "a section that sets interrupt",
        "inbound or entries",
        section.key);
    return section;
  }
}
