package io.deadlinebudget.config;

import io.deadlinebudget.policy.RetryBudget;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Everything about one channel's retry wrapper: where its service config comes from, its retry
 * budget and its buffers. Immutable.
 */
public final class RetrySettings {
  private static final long MIB = 1 << 20;

  private final Supplier<ServiceConfig> configs;
  private final @Nullable RetryBudget budget;
  private final long perCallBuffer;
  private final long perChannelBuffer;
  private final @Nullable String resolverScheme;

  private RetrySettings(
      Supplier<ServiceConfig> configs,
      @Nullable RetryBudget budget,
      long perCallBuffer,
      long perChannelBuffer,
      @Nullable String resolverScheme) {
    this.configs = configs;
    this.budget = budget;
    this.perCallBuffer = positive("per-call buffer", perCallBuffer);
    this.perChannelBuffer = positive("per-channel buffer", perChannelBuffer);
    this.resolverScheme = resolverScheme;
  }

  private static long positive(String setting, long bytes) {
    if (bytes <= 0) {
      throw new IllegalArgumentException(setting + " must be at least 1 byte, but was " + bytes);
    }
    return bytes;
  }

  /** Uses one service config for the channel's whole life. */
  public static RetrySettings of(ServiceConfig config) {
    Objects.requireNonNull(config, "config");
    return live(() -> config);
  }

  /**
   * Asks {@code configs} at the start of every call, so it must be thread-safe and return a config
   * that it holds, not parse one. Timeouts, {@code waitForReady}, policies and throttling follow
   * it; load balancing and message sizes stay as in the first config. If it throws or returns null
   * later on, that is reported and the last good config stays in force.
   */
  public static RetrySettings live(Supplier<ServiceConfig> configs) {
    return new RetrySettings(Objects.requireNonNull(configs, "configs"), null, MIB, 16 * MIB, null);
  }

  /** Gives this channel a retry budget other than the service's. */
  public RetrySettings withBudget(RetryBudget budget) {
    Objects.requireNonNull(budget, "budget");
    return new RetrySettings(configs, budget, perCallBuffer, perChannelBuffer, resolverScheme);
  }

  /** Sets the bytes that one call may keep for replay, 1 MiB by default. Past them it commits. */
  public RetrySettings withPerCallBuffer(long bytes) {
    return new RetrySettings(configs, budget, bytes, perChannelBuffer, resolverScheme);
  }

  /** Sets the bytes that all of the channel's calls may keep for replay, 16 MiB by default. */
  public RetrySettings withPerChannelBuffer(long bytes) {
    return new RetrySettings(configs, budget, perCallBuffer, bytes, resolverScheme);
  }

  /**
   * Prefers the service config that the channel's name resolver delivers. These settings' own
   * config serves until one arrives, which is after the first call has begun, and whenever the
   * resolver has none. The channel must be built for a target, with a resolver from the default
   * registry. It does not work with xDS, which picks a config for each call.
   *
   * <p>This rests on gRPC's experimental resolver API, and works for as long as gRPC has that.
   *
   * @param scheme that of the channel's target, such as {@code dns}
   */
  public RetrySettings followingResolver(String scheme) {
    Objects.requireNonNull(scheme, "scheme");
    return new RetrySettings(configs, budget, perCallBuffer, perChannelBuffer, scheme);
  }

  /** Returns where the service config comes from. */
  public Supplier<ServiceConfig> configs() {
    return configs;
  }

  /** Returns the channel's retry budget, if it is not the service's. */
  public Optional<RetryBudget> budget() {
    return Optional.ofNullable(budget);
  }

  /** Returns the bytes that one call may keep for replay. */
  public long perCallBuffer() {
    return perCallBuffer;
  }

  /** Returns the bytes that all of the channel's calls may keep for replay. */
  public long perChannelBuffer() {
    return perChannelBuffer;
  }

  /** Returns the scheme of the name resolver whose service config is preferred, if any. */
  public Optional<String> resolverScheme() {
    return Optional.ofNullable(resolverScheme);
  }
}
