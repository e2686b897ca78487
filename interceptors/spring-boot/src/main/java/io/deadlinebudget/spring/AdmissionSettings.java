package io.deadlinebudget.spring;

import static java.util.Objects.requireNonNullElse;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.spring.BudgetProperties.AdmissionProperties;
import io.deadlinebudget.spring.BudgetProperties.NamedAdmission;
import io.deadlinebudget.spring.internal.HopProperties;
import io.deadlinebudget.spring.internal.Property;
import java.util.Locale;

/** Turns the admission properties into the core's settings, and refuses a bad one by its name. */
final class AdmissionSettings {
  private static final Property AT = Property.ROOT.child("admission");

  private AdmissionSettings() {}

  /** A limit for one name starts none for the other methods. */
  static void addTo(DeadlineBudgets.Builder builder, AdmissionProperties set) {
    // What is switched off is checked all the same, so that switching it on cannot fail.
    boolean off = Boolean.FALSE.equals(set.enabled());
    Admission forAll = admission(AT, set.forAll());
    if (requireNonNullElse(set.enabled(), !set.forAll().equals(NamedAdmission.UNSET))) {
      builder.admission(forAll);
    }
    for (var named : ServiceSettings.byName(AT, set.services(), set.methods())) {
      Admission own = admission(named.at(), named.value());
      if (!off) {
        named.at().check(named.key(), () -> builder.admission(named.key(), own));
      }
    }
  }

  private static Admission admission(Property at, NamedAdmission set) {
    Property concurrency = at.child("concurrency");
    Admission a =
        concurrency.apply(
            Admission.adaptive(), set.concurrency(), (was, text) -> parse(text.strip()));
    if (a.isNone() || a.hasCeiling()) {
      at.child("min-concurrency").requireUnset(set.minConcurrency(), concurrency);
      at.child("max-concurrency").requireUnset(set.maxConcurrency(), concurrency);
    }
    if (a.isNone()) {
      at.child("queue-bound").requireUnset(set.queueBound(), concurrency);
      at.child("shed-code").requireUnset(set.shedCode(), concurrency);
      at.child("streams").requireUnset(set.streams(), concurrency);
      at.child("hold-after-cancel").requireUnset(set.holdAfterCancel(), concurrency);
    }
    a =
        at.child("max-concurrency")
            .apply(a, set.maxConcurrency(), (was, n) -> was.withRange(was.minConcurrency(), n));
    a =
        at.child("min-concurrency")
            .apply(a, set.minConcurrency(), (was, n) -> was.withRange(n, was.maxConcurrency()));
    a = at.child("queue-bound").apply(a, set.queueBound(), Admission::withQueueBound);
    a = at.child("shed-code").apply(a, set.shedCode(), Admission::withShedCode);
    a = at.child("streams").apply(a, set.streams(), Admission::withStreams);
    return at.child("hold-after-cancel")
        .apply(a, set.holdAfterCancel(), Admission::withHoldAfterCancel);
  }

  private static Admission parse(String concurrency) {
    try {
      return switch (concurrency.toLowerCase(Locale.ROOT)) {
        case "adaptive" -> Admission.adaptive();
        case HopProperties.NONE -> Admission.none();
        default -> Admission.concurrency(Integer.parseInt(concurrency));
      };
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException("write a whole number, adaptive or none", e);
    }
  }
}
