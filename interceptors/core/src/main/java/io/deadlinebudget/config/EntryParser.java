package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.Node;
import io.deadlinebudget.internal.json.Node.Fields;
import io.deadlinebudget.internal.json.Printable;
import io.grpc.Status;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the settings of a {@code methodConfig} entry: all of it but its names. */
final class EntryParser {
  private static final Pattern COMMA = Pattern.compile(",");

  private final int attemptCeiling;
  private final Warnings warnings;

  EntryParser(int attemptCeiling, Warnings warnings) {
    this.attemptCeiling = attemptCeiling;
    this.warnings = warnings;
  }

  Entry parse(Fields entry) {
    Node retry = entry.get("retryPolicy");
    Node hedging = entry.get("hedgingPolicy");
    if (retry.isPresent() && hedging.isPresent()) {
      throw entry.object().refuse("has both retryPolicy and hedgingPolicy; only one is allowed");
    }
    Duration timeout = timeout(entry.get("timeout"));
    Node waitForReady = entry.get("waitForReady");
    return new Entry(
        timeout,
        waitForReady.isPresent() && waitForReady.bool(),
        retry.isPresent() ? retryPolicy(retry, timeout) : null,
        hedging.isPresent() ? hedgingPolicy(hedging, timeout) : null,
        messageSizes(entry));
  }

  private @Nullable RetryPolicy retryPolicy(Node node, @Nullable Duration timeout) {
    Fields policy =
        node.fields(
            warnings,
            "maxAttempts",
            "initialBackoff",
            "maxBackoff",
            "backoffMultiplier",
            "retryableStatusCodes",
            "perAttemptRecvTimeout");
    Set<Status.Code> codes = codes(policy.get("retryableStatusCodes"));
    Duration perAttempt = timeout(policy.get("perAttemptRecvTimeout"));
    if (codes.isEmpty() && perAttempt == null) {
      checkUnusedSettings(policy);
      warnings.add(
          policy.get("retryableStatusCodes"),
          "no codes, so nothing is retried; list some, such as [\"UNAVAILABLE\"], or remove the"
              + " retryPolicy");
      return null;
    }
    int attempts = maxAttempts(policy.get("maxAttempts"));
    Duration initial = policy.get("initialBackoff").positiveDuration();
    Duration max = policy.get("maxBackoff").positiveDuration();
    double multiplier = policy.get("backoffMultiplier").positiveNumber();
    if (initial.compareTo(max) <= 0) {
      warnUnlessItFits(policy.get("initialBackoff"), initial, timeout);
    } else {
      warnUnlessItFits(policy.get("maxBackoff"), max, timeout);
    }
    if (perAttempt != null) {
      warnUnlessItFits(policy.get("perAttemptRecvTimeout"), perAttempt, timeout);
    }
    return new RetryPolicy(attempts, initial, max, multiplier, codes, perAttempt);
  }

  /** A policy that retries nothing needs no other setting, but a bad one is still a mistake. */
  private static void checkUnusedSettings(Fields policy) {
    if (policy.get("maxAttempts").isPresent()) {
      policy.get("maxAttempts").wholeNumber(1);
    }
    for (String key : List.of("initialBackoff", "maxBackoff")) {
      if (policy.get(key).isPresent()) {
        policy.get(key).duration();
      }
    }
    if (policy.get("backoffMultiplier").isPresent()) {
      policy.get("backoffMultiplier").positiveNumber();
    }
  }

  private HedgingPolicy hedgingPolicy(Node node, @Nullable Duration timeout) {
    Fields policy = node.fields(warnings, "maxAttempts", "hedgingDelay", "nonFatalStatusCodes");
    int attempts = maxAttempts(policy.get("maxAttempts"));
    Node delayNode = policy.get("hedgingDelay");
    Duration delay = delayNode.isPresent() ? delayNode.duration() : Duration.ZERO;
    warnUnlessItFits(delayNode, delay, timeout);
    return new HedgingPolicy(attempts, delay, codes(policy.get("nonFatalStatusCodes")));
  }

  private @Nullable Duration timeout(Node node) {
    if (!node.isPresent()) {
      return null;
    }
    Duration timeout = node.duration();
    if (timeout.isZero()) {
      warnings.add(node, "zero is read as no timeout; remove the key, or write a longer time");
      return null;
    }
    return timeout;
  }

  private int maxAttempts(Node node) {
    if (!node.isPresent()) {
      int attempts = Math.min(ServiceConfig.DEFAULT_ATTEMPTS, attemptCeiling);
      warnings.add(
          node, "missing, so " + attempts + " is used; write a number from 2 to " + attemptCeiling);
      return attempts;
    }
    int attempts = node.wholeNumber(2);
    if (attempts > attemptCeiling) {
      warnings.add(
          node,
          (Printable.value(node.value())
                  + " is above the ceiling, so "
                  + attemptCeiling
                  + " is used;")
              + " write that, or raise the ceiling with ServiceConfig.withAttemptCeiling");
    }
    return Math.min(attempts, attemptCeiling);
  }

  private void warnUnlessItFits(Node node, Duration wait, @Nullable Duration timeout) {
    if (timeout != null && wait.compareTo(timeout) >= 0) {
      warnings.add(
          node,
          (Durations.formatInSeconds(wait)
                  + " leaves no time for another attempt in the timeout of ")
              + (Durations.formatInSeconds(timeout)
                  + "; write a shorter time here, or a longer timeout"));
    }
  }

  /** Reads a list of codes, in which one string may hold several with commas between them. */
  private static Set<Status.Code> codes(Node list) {
    Set<Status.Code> codes = EnumSet.noneOf(Status.Code.class);
    for (Node element : list.value() instanceof String ? List.of(list) : list.elements()) {
      if (element.value() instanceof String names) {
        COMMA
            .splitAsStream(names)
            // A blank string is how a property file spells an empty list.
            .filter(name -> !name.isBlank() || !element.equals(list))
            .forEach(name -> codes.add(new Node(element.path(), name.strip()).failureCode()));
      } else {
        codes.add(element.failureCode());
      }
    }
    return Collections.unmodifiableSet(codes);
  }

  private static Map<String, Double> messageSizes(Fields entry) {
    Map<String, Double> sizes = new TreeMap<>();
    for (String key : List.of("maxRequestMessageBytes", "maxResponseMessageBytes")) {
      if (entry.get(key).isPresent()) {
        sizes.put(key, (double) entry.get(key).wholeNumber(0));
      }
    }
    return sizes.isEmpty() ? Map.of() : sizes;
  }
}
