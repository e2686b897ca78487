package io.deadlinebudget.load.contender;

import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.chain.Wire;
import io.deadlinebudget.load.conditions.Policy;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The service configs, which gRPC and the library are both given. */
public final class Configs {
  public static final Map<String, ?> ROUND_ROBIN = balancer("round_robin", Map.of());
  public static final Map<String, ?> STEERING = balancer("deadline_budget", Map.of());
  static final Map<String, ?> LEAST_REQUEST = balancer("least_request_experimental", Map.of());

  /**
   * Tuned to act within half a second, on the ten calls that one of ten replicas gets in that time.
   * With its defaults it waits 10 s, and does nothing for fewer than five replicas.
   */
  static final Map<String, ?> OUTLIER_DETECTION =
      balancer(
          "outlier_detection_experimental",
          Map.of(
              "interval",
              "0.5s",
              "maxEjectionPercent",
              50.0,
              "failurePercentageEjection",
              Map.of("threshold", 50.0, "minimumHosts", 3.0, "requestVolume", 5.0),
              "childPolicy",
              List.of(Map.of("round_robin", Map.of()))));

  /**
   * It lets retries go on when a fifth of the calls fail, which the example in gRFC A6 does not.
   */
  static final Map<String, ?> TUNED_THROTTLE = throttle(100, 0.4);

  static final double BACKOFF_MULTIPLIER = 2;

  private Configs() {}

  /** Returns the keys of all the parts together. */
  static Map<String, ?> join(Map<String, ?> one, Map<String, ?> other) {
    Map<String, Object> joined = new HashMap<>(one);
    joined.putAll(other);
    return joined;
  }

  /**
   * Returns the usual balancer: round robin if there are replicas, and otherwise gRPC's default.
   */
  static Map<String, ?> usualBalancer(Place place) {
    return place.balances() ? ROUND_ROBIN : Map.of();
  }

  static Map<String, ?> throttle(double maxTokens, double tokenRatio) {
    return Map.of("retryThrottling", Map.of("maxTokens", maxTokens, "tokenRatio", tokenRatio));
  }

  /** Returns the policy for all methods. */
  public static Map<String, ?> of(Policy policy) {
    if (policy.equals(Policy.NONE)) {
      return Map.of();
    }
    Map<String, Object> fields = new HashMap<>();
    fields.put("maxAttempts", (double) policy.attempts());
    if (policy.hedged()) {
      fields.put("hedgingDelay", text(policy.delay()));
      fields.put("nonFatalStatusCodes", List.of("UNAVAILABLE"));
    } else {
      fields.put("initialBackoff", text(policy.delay()));
      fields.put("maxBackoff", "10s");
      fields.put("backoffMultiplier", BACKOFF_MULTIPLIER);
      fields.put("retryableStatusCodes", List.of("UNAVAILABLE"));
    }
    if (policy.attemptTimeout() != null) {
      fields.put("perAttemptRecvTimeout", text(policy.attemptTimeout()));
    }
    String kind = policy.hedged() ? "hedgingPolicy" : "retryPolicy";
    return Map.of(
        "methodConfig",
        List.of(Map.of("name", List.of(Map.of("service", Wire.SERVICE)), kind, fields)));
  }

  private static Map<String, ?> balancer(String name, Map<String, ?> settings) {
    return Map.of("loadBalancingConfig", List.of(Map.of(name, settings)));
  }

  private static String text(Duration duration) {
    return duration.toMillis() / 1e3 + "s";
  }
}
