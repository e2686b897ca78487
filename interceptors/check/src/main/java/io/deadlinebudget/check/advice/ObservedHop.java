package io.deadlinebudget.check.advice;

import static io.deadlinebudget.check.advice.Advice.millis;
import static java.util.stream.Collectors.joining;

import io.deadlinebudget.check.advice.Advice.HopReport;
import io.deadlinebudget.check.advice.Advice.Suggestion;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The report on one hop. It is not public, so that it can gain components. */
record ObservedHop(
    Section section,
    String name,
    long samples,
    Duration p50,
    Duration p95,
    Duration p99,
    Duration max,
    List<Step> calls,
    Map<String, Double> timeShares,
    List<Suggestion> suggestions,
    List<String> caveats)
    implements HopReport {
  ObservedHop {
    calls = List.copyOf(calls);
    timeShares = Collections.unmodifiableMap(new LinkedHashMap<>(timeShares));
    suggestions = List.copyOf(suggestions);
    caveats = List.copyOf(caveats);
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder(section.name().toLowerCase(Locale.ROOT));
    text.append(
        " %s: %s samples, p50 %s, p95 %s, p99 %s, max %s\n"
            .formatted(name, samples, millis(p50), millis(p95), millis(p99), millis(max)));
    if (!calls.isEmpty()) {
      text.append("  calls: " + describe(calls, " then ") + "\n");
    }
    if (!timeShares.isEmpty()) {
      text.append(
          timeShares.entrySet().stream()
              .map(part -> part.getKey() + " " + Math.round(part.getValue() * 100) + "%")
              .collect(joining(", ", "  time: ", "\n")));
    }
    caveats.forEach(caveat -> text.append("  " + caveat + "\n"));
    suggestions.forEach(suggestion -> text.append("  " + suggestion + "\n"));
    return text.toString();
  }

  private static String describe(List<Step> steps, String separator) {
    return steps.stream().map(ObservedHop::describe).collect(joining(separator));
  }

  private static String describe(Step step) {
    List<Step> parts = step.parts();
    return switch (step.kind()) {
      case CALL -> step.name();
      case SCOPE ->
          "[" + step.name() + (parts.isEmpty() ? "" : ": ") + describe(parts, " then ") + "]";
      case SEQUENCE -> "(" + describe(parts, " then ") + ")";
      case PARALLEL -> "(" + describe(parts, " beside ") + ")";
    };
  }
}
