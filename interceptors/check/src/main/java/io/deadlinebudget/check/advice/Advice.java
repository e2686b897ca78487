package io.deadlinebudget.check.advice;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.util.List;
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
   * Returns the suggested floor of the reserve, once enough requests have made calls. Its {@code
   * shareCut} is that of the method that would lose the most.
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
   * One method, entry or scope. Its percentiles are at most 4% too high. Immutable. Only the
   * library implements this; it may gain methods.
   */
  public interface HopReport {
    /** Returns the section of a policy in which its name belongs. */
    Section section();

    /** Returns the full method name, or the name of the entry or the scope. */
    String name();

    /** Returns how many calls ran, without those that were cancelled or unavailable. */
    long samples();

    /** Returns the median time. */
    Duration p50();

    /** Returns the 95th percentile. */
    Duration p95();

    /** Returns the 99th percentile. */
    Duration p99();

    /** Returns the longest time. */
    Duration max();

    /** Returns the steps of an inbound method or an entry, one after another. */
    List<Step> calls();

    /**
     * Returns where the time of an inbound method or an entry goes: to each call or innermost
     * scope, to the queue, or to its own work. Parallel steps overlap, so the sum may be above 1.
     */
    Map<String, Double> timeShares();

    /** Returns the suggested settings. */
    List<Suggestion> suggestions();

    /** Returns why there is no advice, or what it leaves out. */
    List<String> caveats();
  }
}
