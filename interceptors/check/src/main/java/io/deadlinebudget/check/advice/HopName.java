package io.deadlinebudget.check.advice;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import java.util.Comparator;

/** A hop as a policy names it. */
record HopName(Section section, String name) {
  static final Comparator<HopName> ORDER =
      Comparator.comparing(HopName::section).thenComparing(HopName::name);

  private static final int MAX_LENGTH = 200;

  static HopName of(Hop hop) {
    Section section =
        switch (hop.kind()) {
          case INBOUND -> Section.INBOUND;
          case ENTRY -> Section.ENTRIES;
          case OUTBOUND -> Section.OUTBOUND;
          case SCOPE -> Section.SCOPES;
        };
    return new HopName(section, hop.method());
  }

  boolean isRequest() {
    return section == Section.INBOUND || section == Section.ENTRIES;
  }

  boolean isMethod() {
    return section == Section.INBOUND || section == Section.OUTBOUND;
  }

  /** A peer may have chosen the name, so it need not be one that a policy can hold. */
  boolean fitsAPolicy() {
    if (name.length() > MAX_LENGTH
        || name.equals(BudgetPolicy.ALL)
        || name.chars().anyMatch(Character::isISOControl)
        || (isMethod() && !name.contains("/"))) {
      return false;
    }
    try {
      return !BudgetPolicy.empty()
          .withHop(section, name, HopPolicy.defaults())
          .hops(section)
          .isEmpty();
    } catch (IllegalArgumentException e) {
      return false;
    }
  }
}
