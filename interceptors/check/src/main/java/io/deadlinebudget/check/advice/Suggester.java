package io.deadlinebudget.check.advice;

import static io.deadlinebudget.check.advice.Advice.millis;
import static io.deadlinebudget.check.advice.Advice.percent;
import static java.time.temporal.ChronoUnit.MILLIS;

import io.deadlinebudget.check.advice.Advice.HopReport;
import io.deadlinebudget.check.advice.Advice.Suggestion;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Turns what was seen of one service into advice. It serves one call of {@link #advise}. */
final class Suggester {
  /** With fewer samples, the slowest half percent is not even one call. */
  private static final int MIN_SAMPLES = 200;

  private static final double TAIL = 0.995;
  private static final double CAP_MARGIN = 1.5;

  /** A quick call's cap must also outlast a garbage collection or a busy scheduler. */
  private static final Duration PAUSE = Duration.ofMillis(20);

  private static final double FASTEST = 0.01;
  private static final double MINIMUM_MARGIN = 0.8;

  /** Refusing a call that is quicker than this saves too little to be worth a setting. */
  private static final Duration LEAST_MINIMUM = Duration.ofMillis(5);

  private static final double HEDGE_AT = 0.95;
  private static final double RESERVE_MARGIN = 2;
  private static final Duration DEFAULT_MOST_RESERVE = Duration.ofSeconds(1);

  private final String service;
  private final Map<HopName, HopStats> stats;

  /** The hops whose hanging would hold up other work of their request. */
  private final Set<HopName> holdUpOthers = new HashSet<>();

  Suggester(String service, Map<HopName, HopStats> stats) {
    this.service = service;
    this.stats = stats;
    requests().forEach(seen -> findHoldUps(Step.sequence(seen.order.steps()), List.of()));
  }

  Advice advise(long ignoredHops) {
    BudgetPolicy policy = BudgetPolicy.empty().withService(service);
    List<HopReport> reports = new ArrayList<>();
    for (Map.Entry<HopName, HopStats> hop : stats.entrySet()) {
      HopReport report = report(hop.getKey(), hop.getValue());
      reports.add(report);
      policy = write(report, policy);
    }
    List<String> caveats = new ArrayList<>();
    if (stats.isEmpty()) {
      caveats.add("no unary call or entry of \"" + service + "\" has been seen");
    }
    if (ignoredHops > 0) {
      caveats.add(
          "%s hops are left out, as their names are past the limit of %s or cannot be in a policy"
              .formatted(ignoredHops, Advisor.MAX_NAMES));
    }
    Optional<Suggestion> reserve = reserve();
    if (reserve.isPresent() && reserve.get().inPolicy()) {
      Duration least = reserve.get().value();
      Duration most = Collections.max(List.of(least, DEFAULT_MOST_RESERVE));
      policy =
          policy.withReserve(Reserve.fraction(RequestStats.DEFAULT_RESERVE_FRACTION, least, most));
    }
    List<String> notes = notes(reserve.stream().toList(), caveats);
    return new Advice(
        notes.isEmpty() ? policy : policy.withNotes(notes), reports, reserve, caveats);
  }

  private HopReport report(HopName name, HopStats seen) {
    Histogram times = seen.times;
    List<String> caveats = new ArrayList<>();
    List<Suggestion> suggestions = new ArrayList<>();
    if (times.count() < MIN_SAMPLES) {
      caveats.add("too few samples for advice: %s of %s".formatted(times.count(), MIN_SAMPLES));
    } else if (seen.timedOut > (1 - TAIL) * times.count()) {
      caveats.add(
          "a limit%s ended %s of the calls and hides the tail; observe with more time"
              .formatted(
                  seen.lastLimit == null ? "" : " (" + seen.lastLimit.label() + ")",
                  percent((double) seen.timedOut / times.count())));
    } else {
      suggestions.add(cap(name, seen));
      minimum(name, seen).ifPresent(suggestions::add);
      hedgingDelay(name, times).ifPresent(suggestions::add);
    }
    RequestStats requests = seen.requests;
    if (requests != null && requests.order.truncated) {
      caveats.add(
          "it takes more than " + CallOrder.MAX_STEPS + " steps, and the rest are left out");
    }
    return new ObservedHop(
        name.section(),
        name.name(),
        times.count(),
        times.quantile(0.5),
        times.quantile(0.95),
        times.quantile(0.99),
        times.quantile(1),
        requests == null ? List.of() : requests.order.steps(),
        requests == null ? Map.of() : requests.shares(),
        suggestions,
        caveats);
  }

  /**
   * A cap goes into the policy only where there is something else to do. On the last thing that a
   * request does it saves little, and it would cut the callee off before its own fallback has run.
   */
  private Suggestion cap(HopName name, HopStats seen) {
    Duration tail = seen.times.quantile(TAIL);
    Duration cap = roundUp(times(tail, CAP_MARGIN).plus(PAUSE));
    String reason =
        "%s x the p99.5 of %s, and %s for pauses"
            .formatted(CAP_MARGIN, millis(tail), millis(PAUSE));
    boolean inPolicy = false;
    if (seen.outranItsCap) {
      inPolicy = true;
      reason += "; the present cap would cut calls that succeed";
    } else if (!(holdUpOthers.contains(name) || seen.hasFallback || seen.usedOutsideRequests)) {
      reason += "; not in the policy, as no other call or fallback was seen to wait for this";
    } else if (cap.toNanos() >= seen.mostRoomNanos) {
      reason += "; not in the policy, as the deadline always came sooner";
    } else {
      inPolicy = true;
    }
    return new Suggestion(
        "cap", cap, share(seen.times.countAbove(cap), seen.times), inPolicy, reason);
  }

  private static Optional<Suggestion> minimum(HopName name, HopStats seen) {
    Duration fastest = seen.times.quantile(FASTEST);
    Duration minimum = times(fastest, MINIMUM_MARGIN).truncatedTo(MILLIS);
    if (!name.isMethod() || minimum.compareTo(LEAST_MINIMUM) < 0) {
      return Optional.empty();
    }
    double refused = share(seen.budgets.countBelow(minimum), seen.budgets);
    String reason = "%s x the %s of the fastest 1%%".formatted(MINIMUM_MARGIN, millis(fastest));
    return Optional.of(new Suggestion("minimum", minimum, refused, true, reason));
  }

  /** A hedge helps only if a fresh attempt usually ends before a slow one would have. */
  private static Optional<Suggestion> hedgingDelay(HopName name, Histogram times) {
    Duration delay = roundUp(times.quantile(HEDGE_AT));
    Duration slow = times.quantile(0.99);
    if (name.section() != Section.OUTBOUND
        || slow.compareTo(delay.plus(times.quantile(0.5))) <= 0) {
      return Optional.empty();
    }
    String reason =
        ("the p95, against a p99 of %s; it would hedge %s of the calls, and belongs in the service"
                + " config, if the method is safe to repeat")
            .formatted(millis(slow), percent(share(times.countAbove(delay), times)));
    return Optional.of(new Suggestion("hedgingDelay", delay, 0, false, reason));
  }

  /**
   * All methods share one reserve, so this takes the largest that any of them needs and that harms
   * none. The default fraction stays, because healthy traffic does not show what a fallback needs.
   */
  private Optional<Suggestion> reserve() {
    List<Suggestion> largestFirst =
        requests().stream()
            .filter(seen -> seen.finishing.count() >= MIN_SAMPLES)
            .map(seen -> seen.finishing.quantile(0.99))
            .sorted(Comparator.reverseOrder())
            .map(this::reserveFor)
            .toList();
    return largestFirst.stream()
        .filter(Suggestion::inPolicy)
        .findFirst()
        .or(() -> largestFirst.stream().findFirst());
  }

  private Suggestion reserveFor(Duration finishing) {
    Duration least = roundUp(times(finishing, RESERVE_MARGIN));
    double worstCut =
        requests().stream()
            .filter(seen -> seen.finishing.count() > 0)
            .mapToDouble(seen -> share(seen.slack.countBelow(least), seen.finishing))
            .reduce(0, Math::max);
    boolean harmless = worstCut <= 1 - TAIL;
    String reason =
        ("10% of the budget but at least this, which is twice a method's p99 of "
                + millis(finishing))
            + " from its last call to its answer"
            + (harmless
                ? ""
                : "; not in the policy, as it cuts that share of one method's requests");
    return new Suggestion("reserve", least, worstCut, harmless, reason);
  }

  /**
   * Notes each call or innermost scope that has others beside or after it. Two scopes do not count,
   * since they are mostly parts of one job, such as a wait for a connection and its query.
   */
  private void findHoldUps(Step step, List<Step> others) {
    List<Step> parts = step.parts();
    if (step.kind() == Step.Kind.CALL && !others.isEmpty()) {
      holdUpOthers.add(new HopName(Section.OUTBOUND, step.name()));
    } else if (parts.isEmpty() && others.stream().anyMatch(Suggester::makesACall)) {
      holdUpOthers.add(new HopName(Section.SCOPES, step.name()));
    }
    for (int i = 0; i < parts.size(); i++) {
      List<Step> waiting = new ArrayList<>(others);
      waiting.addAll(parts.subList(i + 1, parts.size()));
      if (step.kind() == Step.Kind.PARALLEL) {
        waiting.addAll(parts.subList(0, i));
      }
      findHoldUps(parts.get(i), waiting);
    }
  }

  private static boolean makesACall(Step step) {
    return step.kind() == Step.Kind.CALL || step.parts().stream().anyMatch(Suggester::makesACall);
  }

  private static BudgetPolicy write(HopReport hop, BudgetPolicy policy) {
    HopPolicy limits = HopPolicy.defaults();
    for (Suggestion suggestion : hop.suggestions()) {
      if (suggestion.inPolicy()) {
        boolean isCap = suggestion.setting().equals("cap");
        limits =
            isCap ? limits.withCap(suggestion.value()) : limits.withMinimum(suggestion.value());
      }
    }
    BudgetPolicy written =
        policy
            .withHop(hop.section(), hop.name(), limits)
            .withNotes(hop.section(), hop.name(), notes(hop.suggestions(), hop.caveats()));
    return hop.calls().isEmpty()
        ? written
        : written.withCalls(hop.section(), hop.name(), hop.calls());
  }

  private static List<String> notes(List<Suggestion> suggestions, List<String> caveats) {
    List<String> notes = new ArrayList<>(caveats);
    suggestions.forEach(suggestion -> notes.add(suggestion.toString()));
    return notes;
  }

  private List<RequestStats> requests() {
    return stats.values().stream().map(seen -> seen.requests).filter(Objects::nonNull).toList();
  }

  private static double share(long part, Histogram all) {
    return (double) part / all.count();
  }

  private static Duration times(Duration time, double factor) {
    return Duration.ofNanos((long) (time.toNanos() * factor));
  }

  /** Rounds up to a whole millisecond, and to one at least. */
  private static Duration roundUp(Duration time) {
    return Duration.ofMillis(Math.max(0, time.minusNanos(1).toMillis()) + 1);
  }
}
