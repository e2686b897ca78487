package io.deadlinebudget.spring.routes;

import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.spring.internal.HopProperties;
import io.deadlinebudget.spring.internal.Property;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The policies of HTTP routes.
 *
 * @param cap Longest that a request may take, whatever its caller allows. Streams are exempt.
 * @param defaultTimeout Budget of a request whose caller sent no deadline. Streams are exempt.
 * @param minimum Least time in which a request is still useful. With less, it is not started.
 * @param priority Priority under overload of a request whose caller sent none.
 * @param mode Whether to act on the limits of routes, or only to report them.
 * @param interrupt Whether an MVC handler that is blocked at its deadline is interrupted.
 * @param patterns Policies by route. Write a key as "[GET /orders/{id}]".
 */
@ConfigurationProperties("deadline-budget.routes")
record RouteProperties(
    @Nullable String cap,
    @Nullable Duration defaultTimeout,
    @Nullable String minimum,
    @Nullable Priority priority,
    @Nullable Mode mode,
    @Nullable Boolean interrupt,
    @DefaultValue Map<String, RoutePolicy> patterns) {
  static final Property AT = Property.ROOT.child("routes");

  private static final Pattern NAME = Pattern.compile("(GET|POST|PUT|PATCH|DELETE|OPTIONS) /\\S*");

  /**
   * The policy of one route.
   *
   * @param cap Longest that a request may take. "none" lifts the cap for all routes.
   * @param defaultTimeout Budget of a request whose caller sent no deadline.
   * @param minimum Least time in which a request is still useful, or "none".
   * @param priority Priority under overload of a request whose caller sent none.
   * @param mode Whether to act on the route's limits, or only to report them.
   * @param interrupt Whether an MVC handler that is blocked at its deadline is interrupted.
   * @param concurrency Number of requests that run at once, "adaptive", or "none" to exempt the
   *     route from the service's admission.
   * @param queueBound Most requests that may wait for the route's own limit.
   */
  record RoutePolicy(
      @Nullable String cap,
      @Nullable Duration defaultTimeout,
      @Nullable String minimum,
      @Nullable Priority priority,
      @Nullable Mode mode,
      @Nullable Boolean interrupt,
      @Nullable String concurrency,
      @Nullable Integer queueBound) {

    private BudgetPolicy addTo(BudgetPolicy base, String name, Property at, boolean admits) {
      BudgetPolicy policy =
          new HopProperties(cap, defaultTimeout, minimum, priority, mode, interrupt)
              .addTo(base, Section.ENTRIES, name, at);
      if (concurrency == null && queueBound == null) {
        return policy;
      }
      Admission limit =
          at.child("concurrency")
              .apply(Admission.adaptive(), concurrency, (was, text) -> admission(text));
      limit = at.child("queue-bound").apply(limit, queueBound, Admission::withQueueBound);
      return admits ? policy.withAdmission(name, limit) : policy;
    }

    private static Admission admission(String text) {
      String word = text.strip().toLowerCase(Locale.ROOT);
      if (word.matches("[0-9]{1,9}")) {
        return Admission.concurrency(Integer.parseInt(word));
      }
      return switch (word) {
        case "adaptive" -> Admission.adaptive();
        case HopProperties.NONE -> Admission.none();
        default -> throw new IllegalArgumentException("write a number, adaptive or none");
      };
    }
  }

  boolean interrupts() {
    return Boolean.TRUE.equals(interrupt)
        || patterns.values().stream().anyMatch(route -> Boolean.TRUE.equals(route.interrupt));
  }

  /**
   * Returns the entries and the admission that these stand for, or refuses one by its name.
   *
   * @param admits false if admission is switched off; its values are checked all the same
   */
  BudgetPolicy toPolicy(boolean admits) {
    BudgetPolicy policy =
        new HopProperties(cap, defaultTimeout, minimum, priority, mode, interrupt)
            .addTo(BudgetPolicy.empty(), Section.ENTRIES, BudgetPolicy.ALL, AT);
    for (var written : patterns.entrySet()) {
      String name = written.getKey();
      Property at = AT.child("patterns").key(name);
      if (!NAME.matcher(name).matches()) {
        throw at.refuse(
            name, "write the key as \"[GET /orders/{id}]\", with the brackets and the method");
      }
      policy = written.getValue().addTo(policy, name, at, admits);
    }
    return policy;
  }
}
