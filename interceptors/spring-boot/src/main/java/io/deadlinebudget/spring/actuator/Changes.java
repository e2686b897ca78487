package io.deadlinebudget.spring.actuator;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.gson.Gson;
import com.google.gson.JsonParser;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.spring.internal.HopProperties;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The caps and modes that have been changed through the endpoint. They lie over all other settings,
 * the policy file too, until they are undone or the application restarts.
 *
 * <p>Any thread may call it. The monitor is held while a change is applied, so that two changes at
 * once both take effect.
 */
final class Changes {
  private static final Logger logger = Logger.getLogger(Changes.class.getName());

  /** What a change is for: one name in a section of the policy or, with no section, the service. */
  record Target(@Nullable Section section, String name) {
    static final Target SERVICE = new Target(null, "");

    /** Reads the parameters of a request. */
    static Target of(@Nullable String section, @Nullable String name) {
      if (section == null && name == null) {
        return SERVICE;
      }
      if (section == null || name == null) {
        throw new IllegalArgumentException(
            "section and name go together; the name * stands for a whole section");
      }
      return switch (section) {
        case "inbound" -> new Target(Section.INBOUND, name);
        case "outbound" -> new Target(Section.OUTBOUND, name);
        case "entries", "routes" -> new Target(Section.ENTRIES, name);
        case "scopes" -> new Target(Section.SCOPES, name);
        default ->
            throw new IllegalArgumentException(
                "section must be inbound, outbound, routes, entries or scopes, but was "
                    + new Gson().toJson(section));
      };
    }

    /** Returns the policy that sets just these values, which it checks as those of a file. */
    BudgetPolicy policy(@Nullable String cap, @Nullable String mode) {
      if (cap == null && mode == null) {
        throw new IllegalArgumentException("give a cap, a mode or both");
      }
      if (section == null) {
        if (cap != null) {
          throw new IllegalArgumentException("a cap needs a section and a name");
        }
        return BudgetPolicy.parse(new Gson().toJson(Map.of("mode", Objects.requireNonNull(mode))));
      }
      BudgetPolicy policy =
          cap == null ? BudgetPolicy.empty() : HopProperties.setting(section, name, "cap", cap);
      return mode == null
          ? policy
          : policy.overlaidWith(HopProperties.setting(section, name, "mode", mode));
    }
  }

  private final DeadlineBudgets budgets;

  @GuardedBy("this")
  private Map<Target, BudgetPolicy> byTarget = Map.of();

  Changes(DeadlineBudgets budgets) {
    this.budgets = budgets;
  }

  synchronized BudgetPolicy all() {
    return merge(byTarget);
  }

  /** Adds a change, and returns what had been changed for its target before. */
  synchronized BudgetPolicy add(Target target, BudgetPolicy change) {
    BudgetPolicy earlier = byTarget.getOrDefault(target, BudgetPolicy.empty());
    Map<Target, BudgetPolicy> next = new HashMap<>(byTarget);
    next.put(target, earlier.overlaidWith(change));
    apply(next);
    return earlier;
  }

  /** Undoes the changes of one target, and returns them. */
  synchronized BudgetPolicy undo(Target target) {
    Map<Target, BudgetPolicy> next = new HashMap<>(byTarget);
    BudgetPolicy undone = next.remove(target);
    if (undone == null) {
      throw new IllegalArgumentException("nothing has been changed under that section and name");
    }
    apply(next);
    return undone;
  }

  /** Undoes all changes, and returns them. */
  synchronized BudgetPolicy undoAll() {
    BudgetPolicy undone = all();
    apply(Map.of());
    return undone;
  }

  @GuardedBy("this")
  private void apply(Map<Target, BudgetPolicy> next) {
    BudgetPolicy overrides = merge(next);
    budgets.override(overrides);
    byTarget = next;
    logger.info(
        "The changes made through Actuator are " + JsonParser.parseString(overrides.toJson()));
  }

  private static BudgetPolicy merge(Map<Target, BudgetPolicy> changes) {
    return changes.values().stream().reduce(BudgetPolicy.empty(), BudgetPolicy::overlaidWith);
  }
}
