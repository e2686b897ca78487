package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.Printable;
import java.time.Duration;
import java.util.Optional;
import java.util.StringJoiner;

/** The service config entry that applies to a method, and where it came from. Immutable. */
public final class MethodConfig {
  private final String path;
  private final String name;
  private final Entry entry;

  MethodConfig(String path, String name, Entry entry) {
    this.path = path;
    this.name = name;
    this.entry = entry;
  }

  /** The entry's JSON path and the name that matched: {@code $.methodConfig[1] (shop.Store)}. */
  public String source() {
    return path + " (" + (name.isEmpty() ? "all methods" : Printable.text(name)) + ")";
  }

  /** The time for the whole call, all attempts included. Positive if present. */
  public Optional<Duration> timeout() {
    return Optional.ofNullable(entry.timeout());
  }

  /** Whether a call waits for a connection instead of failing at once. False by default. */
  public boolean waitForReady() {
    return entry.waitForReady();
  }

  /** How the method is retried. Never present together with {@link #hedgingPolicy()}. */
  public Optional<RetryPolicy> retryPolicy() {
    return Optional.ofNullable(entry.retryPolicy());
  }

  /** How the method is hedged. Never present together with {@link #retryPolicy()}. */
  public Optional<HedgingPolicy> hedgingPolicy() {
    return Optional.ofNullable(entry.hedgingPolicy());
  }

  Entry entry() {
    return entry;
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner("; ", source() + ": ", "");
    text.add(
        timeout()
            .map(timeout -> "timeout " + Durations.formatInSeconds(timeout))
            .orElse("no timeout"));
    if (waitForReady()) {
      text.add("waits for ready");
    }
    text.add(
        retryPolicy()
            .map(RetryPolicy::toString)
            .or(() -> hedgingPolicy().map(HedgingPolicy::toString))
            .orElse("no retries"));
    return text.toString();
  }
}
