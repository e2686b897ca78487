package io.deadlinebudget.spring.internal;

import com.google.gson.Gson;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;

/**
 * The policy of one service, method, entry or scope.
 *
 * @param cap Longest that it may take, whatever its caller allows. "none" also lifts a wider cap.
 * @param defaultTimeout Its budget if it has no deadline at all.
 * @param minimum Least time in which it is still useful, or "none". With less, it is not started.
 * @param priority Its priority under overload, which the calls made within it inherit.
 * @param mode Whether to act on its limits, or only to report them.
 * @param interrupt Whether to interrupt its handler when it runs out of time. For requests only.
 */
public record HopProperties(
    @Nullable String cap,
    @Nullable Duration defaultTimeout,
    @Nullable String minimum,
    @Nullable Priority priority,
    @Nullable Mode mode,
    @Nullable Boolean interrupt) {
  /** The value that takes a limit away. */
  public static final String NONE = "none";

  /**
   * Returns {@code base} with these settings under a name, which may be {@link BudgetPolicy#ALL}.
   *
   * @param at the property that holds them, which a refusal names
   */
  public BudgetPolicy addTo(BudgetPolicy base, Section section, String name, Property at) {
    HopPolicy limits = withTime(HopPolicy.defaults(), at.child("cap"), cap, HopPolicy::withCap);
    limits =
        at.child("default-timeout").apply(limits, defaultTimeout, HopPolicy::withDefaultTimeout);
    limits = withTime(limits, at.child("minimum"), minimum, HopPolicy::withMinimum);
    limits = at.child("priority").apply(limits, priority, HopPolicy::withPriority);
    if (interrupt != null && (section == Section.OUTBOUND || section == Section.SCOPES)) {
      throw at.child("interrupt")
          .refuse(interrupt, "only inbound calls and entries have a handler");
    }
    HopPolicy own = interrupt == null ? limits : limits.withInterrupt(interrupt);

    BudgetPolicy policy = at.check(name, () -> base.withHop(section, name, own));
    if (isNone(cap)) {
      policy = policy.overlaidWith(setting(section, name, "cap", NONE));
    }
    if (isNone(minimum)) {
      policy = policy.overlaidWith(setting(section, name, "minimum", NONE));
    }
    BudgetPolicy whole = mode == null ? policy : policy.withMode(section, name, mode);

    // A minimum may be above a cap that it falls through to, or the other way round.
    own.minimum()
        .ifPresent(time -> at.child("minimum").check(time, () -> whole.resolve(section, name)));
    own.cap().ifPresent(time -> at.child("cap").check(time, () -> whole.resolve(section, name)));
    return whole;
  }

  /** Returns the policy of a file that has just this one value. Only a file can say "none". */
  public static BudgetPolicy setting(Section section, String name, String key, String value) {
    String sectionKey = section.name().toLowerCase(Locale.ROOT);
    return BudgetPolicy.parse(
        new Gson().toJson(Map.of(sectionKey, Map.of(name, Map.of(key, value)))));
  }

  private static HopPolicy withTime(
      HopPolicy base,
      Property at,
      @Nullable String time,
      BiFunction<HopPolicy, Duration, HopPolicy> with) {
    return isNone(time)
        ? base
        : at.apply(
            base, time, (was, text) -> with.apply(was, DurationStyle.detectAndParse(text.strip())));
  }

  private static boolean isNone(@Nullable String time) {
    return time != null && time.strip().equalsIgnoreCase(NONE);
  }
}
