package io.deadlinebudget.check.advice;

import static java.util.stream.Collectors.joining;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * What an {@link Advisor} has seen of one service, and suggests. It prints as a report. Immutable.
 */
public final class Advice {
  private static final MathContext THREE_DIGITS = new MathContext(3);

  private final BudgetPolicy policy;
  private final List<HopReport> hops;
  private final Optional<Suggestion> reserve;
  private final List<String> caveats;

  Advice(
      BudgetPolicy policy,
      List<HopReport> hops,
      Optional<Suggestion> reserve,
      List<String> caveats) {
    this.policy = policy;
    this.hops = List.copyOf(hops);
    this.reserve = reserve;
    this.caveats = List.copyOf(caveats);
  }

  /**
   * Returns the suggested policy, with the reasons as its notes. It lists each handler's calls for
   * the check of a chain, and sets no mode.
   */
  public BudgetPolicy policy() {
    return policy;
  }

  /** Returns every method, entry and scope that was seen. */
  public List<HopReport> hops() {
    return hops;
  }

  /**
   * Returns the least reserve, once enough requests have made calls. Its share is that of the
   * method that it cuts most.
   */
  public Optional<Suggestion> reserve() {
    return reserve;
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    caveats.forEach(caveat -> text.append(caveat).append('\n'));
    reserve.ifPresent(suggestion -> text.append(suggestion).append('\n'));
    hops.forEach(text::append);
    return text.toString();
  }

  static String millis(Duration time) {
    return threeDigits(time.toNanos() / 1e6) + "ms";
  }

  static String percent(double share) {
    return threeDigits(share * 100) + "%";
  }

  private static String threeDigits(double number) {
    return new BigDecimal(number, THREE_DIGITS).stripTrailingZeros().toPlainString();
  }

  /**
   * One suggested setting.
   *
   * @param setting {@code cap}, {@code minimum}, {@code hedgingDelay} or {@code reserve}
   * @param shareCut the share of the calls that were seen, from 0 to 1, that it would have cut
   * @param inPolicy false if it is left to the reader; the reason says why
   */
  public record Suggestion(
      String setting, Duration value, double shareCut, boolean inPolicy, String reason) {
    @Override
    public String toString() {
      return "%s %sms would have cut %s: %s"
          .formatted(setting, value.toMillis(), percent(shareCut), reason);
    }
  }

  /**
   * One method, entry or scope. Its percentiles are at most 4% too high.
   *
   * @param samples the calls that ran, but for those that were cancelled or unavailable
   * @param calls the steps of an inbound method or an entry, one after another
   * @param timeShares where their time goes: to each call or innermost scope, the queue, or their
   *     own work. Parallel steps overlap, so the sum may be above 1.
   * @param caveats why there is no advice, or what it leaves out
   */
  public record HopReport(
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
      List<String> caveats) {
    /** Copies the collections. */
    public HopReport {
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
      return steps.stream().map(HopReport::describe).collect(joining(separator));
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
}
