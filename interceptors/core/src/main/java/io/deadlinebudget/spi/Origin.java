package io.deadlinebudget.spi;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import java.time.Duration;

/** Whose decision a hop's verdict is. A verdict shows at every hop that it passes on its way up. */
public enum Origin {
  /** A limit of this very hop fired. */
  OWN,
  /** A limit fired further down, in this service or another, and the hop passed the verdict on. */
  FORWARDED,
  /** No limit is known to have fired: a handler answered DEADLINE_EXCEEDED and gave no verdict. */
  REPORTED;

  /** Returns the origin of the verdict that ended {@code hop}. */
  public static Origin of(Hop hop, Verdict verdict) {
    if (verdict.stage() == Verdict.Stage.REPORTED) {
      return REPORTED;
    }
    if (!verdict.service().equals(hop.service())) {
      return FORWARDED;
    }
    // A proxy serves and calls the same method, so only the budget tells its two hops apart. The
    // verdict on an attempt has that attempt's budget.
    Verdict own =
        Verdict.of(
            hop.service(), hop.method(), verdict.limit(), hop.budget().orElse(Duration.ZERO));
    boolean sameBudget =
        verdict.limit() == Limit.ATTEMPT
            ? hop.kind() == Hop.Kind.OUTBOUND
            : verdict.budget().equals(own.budget());
    return sameBudget && verdict.method().equals(own.method()) ? OWN : FORWARDED;
  }
}
