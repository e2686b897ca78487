package io.deadlinebudget.load.contender;

import io.deadlinebudget.load.chain.Wire;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The service configs, which gRPC and the library are both given. */
public final class Configs {
  static final int ATTEMPTS = 3;
  static final int BACKOFF_MILLIS = 5;
  static final int ATTEMPT_TIMEOUT_MILLIS = 100;

  private Configs() {}

  /** Three attempts on UNAVAILABLE, with a backoff of 5 ms that doubles. */
  public static Map<String, ?> retries() {
    return forAllMethods("retryPolicy", retryPolicy());
  }

  /** The same, and each attempt may take 100 ms. */
  static Map<String, ?> timedRetries() {
    Map<String, Object> policy = new HashMap<>(retryPolicy());
    policy.put("perAttemptRecvTimeout", ATTEMPT_TIMEOUT_MILLIS / 1e3 + "s");
    return forAllMethods("retryPolicy", policy);
  }

  /** One hedge, after 50 ms. */
  static Map<String, ?> hedging() {
    return forAllMethods(
        "hedgingPolicy",
        Map.of(
            "maxAttempts",
            2.0,
            "hedgingDelay",
            "0.05s",
            "nonFatalStatusCodes",
            List.of("UNAVAILABLE")));
  }

  static Map<String, ?> throttled(Map<String, ?> config, double maxTokens, double tokenRatio) {
    Map<String, Object> throttled = new HashMap<>(config);
    throttled.put("retryThrottling", Map.of("maxTokens", maxTokens, "tokenRatio", tokenRatio));
    return throttled;
  }

  private static Map<String, ?> retryPolicy() {
    return Map.of(
        "maxAttempts",
        (double) ATTEMPTS,
        "initialBackoff",
        BACKOFF_MILLIS / 1e3 + "s",
        "maxBackoff",
        "0.1s",
        "backoffMultiplier",
        2.0,
        "retryableStatusCodes",
        List.of("UNAVAILABLE"));
  }

  private static Map<String, ?> forAllMethods(String kind, Map<String, ?> policy) {
    return Map.of(
        "methodConfig",
        List.of(Map.of("name", List.of(Map.of("service", Wire.SERVICE)), kind, policy)));
  }
}
