package io.deadlinebudget.config;

import io.deadlinebudget.policy.RetryBudget;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Everything about one channel's retry wrapper: where its service config comes from, its retry
 * budget, its buffers and its wait for a connection. Immutable.
 */
public final class RetrySettings {
  private static final long MIB = 1 << 20;

  private final Supplier<ServiceConfig> configs;
  private final @Nullable RetryBudget budget;
  private final long perCallBuffer;
  private final long perChannelBuffer;
  private final @Nullable String resolverScheme;
  private final @Nullable Duration connectTimeout;
  private final boolean limitsNativeRetry;

  private RetrySettings(
      Supplier<ServiceConfig> configs,
      @Nullable RetryBudget budget,
      long perCallBuffer,
      long perChannelBuffer,
      @Nullable String resolverScheme,
      @Nullable Duration connectTimeout,
      boolean limitsNativeRetry) {
    this.configs = configs;
    this.budget = budget;
    this.perCallBuffer = positive("per-call buffer", perCallBuffer);
    this.perChannelBuffer = positive("per-channel buffer", perChannelBuffer);
    this.resolverScheme = resolverScheme;
    this.connectTimeout = connectTimeout;
    this.limitsNativeRetry = limitsNativeRetry;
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
    return new RetrySettings(
        Objects.requireNonNull(configs, "configs"), null, MIB, 16 * MIB, null, null, false);
  }

  /**
   * Leaves retries to the channel and the policy that it has, as it must under xDS, and makes them
   * draw on the retry budget. The channel's builder is left as it is. gRPC can be stopped only from
   * retrying a failure that a server sent: a retry after a lost connection is paid for, but always
   * goes out. gRPC also keeps the requests for replay, so set the buffers on the channel's builder.
   */
  public static RetrySettings nativeRetry() {
    return new RetrySettings(ServiceConfig::empty, null, MIB, 16 * MIB, null, null, true);
  }

  /** Gives this channel a retry budget other than the service's. */
  public RetrySettings withBudget(RetryBudget budget) {
    Objects.requireNonNull(budget, "budget");
    return new RetrySettings(
        configs,
        budget,
        perCallBuffer,
        perChannelBuffer,
        resolverScheme,
        connectTimeout,
        limitsNativeRetry);
  }

  /** Sets the bytes that one call may keep for replay, 1 MiB by default. Past them it commits. */
  public RetrySettings withPerCallBuffer(long bytes) {
    requireOwnBuffers("perRpcBufferLimit");
    return new RetrySettings(
        configs,
        budget,
        bytes,
        perChannelBuffer,
        resolverScheme,
        connectTimeout,
        limitsNativeRetry);
  }

  /** Sets the bytes that all of the channel's calls may keep for replay, 16 MiB by default. */
  public RetrySettings withPerChannelBuffer(long bytes) {
    requireOwnBuffers("retryBufferSize");
    return new RetrySettings(
        configs, budget, perCallBuffer, bytes, resolverScheme, connectTimeout, limitsNativeRetry);
  }

  private void requireOwnBuffers(String builderMethod) {
    if (limitsNativeRetry) {
      throw new IllegalStateException(
          "nativeRetry() leaves the buffers to gRPC, so call the channel builder's "
              + builderMethod);
    }
  }

  /**
   * Limits how long an attempt may wait for name resolution and a connection, apart from the wait
   * for its answer. It holds for every method, streams too. When it runs out, the call fails with
   * DEADLINE_EXCEEDED, and its verdict has the limit {@code attempt} and the stage {@code
   * CONNECTING}. By default only the deadline limits that wait.
   */
  public RetrySettings withConnectTimeout(Duration timeout) {
    if (Objects.requireNonNull(timeout, "timeout").compareTo(Duration.ZERO) <= 0) {
      throw new IllegalArgumentException("connect timeout must be positive, but was " + timeout);
    }
    return new RetrySettings(
        configs,
        budget,
        perCallBuffer,
        perChannelBuffer,
        resolverScheme,
        timeout,
        limitsNativeRetry);
  }

  /**
   * Prefers the service config that the channel's name resolver delivers, also for calls that are
   * waiting for its first answer. These settings' own config serves whenever the resolver has none.
   * The channel must be built for a target, with a resolver from the default registry.
   *
   * <p>Some builders do not let the library read the resolver's config, such as that of {@code
   * Grpc.newChannelBuilder} in recent releases, and nor does xDS. There gRPC carries that config
   * out within the retry budget, these settings' own applies as well, and a warning says so.
   *
   * <p>This rests on gRPC's experimental resolver API, and works for as long as gRPC has that.
   *
   * @param scheme that of the channel's target, such as {@code dns}
   * @throws IllegalStateException after {@link #nativeRetry}, which leaves that config to gRPC
   */
  public RetrySettings followingResolver(String scheme) {
    Objects.requireNonNull(scheme, "scheme");
    if (limitsNativeRetry) {
      throw new IllegalStateException(
          "nativeRetry() leaves the resolver's config to gRPC, so it cannot be followed too");
    }
    return new RetrySettings(
        configs,
        budget,
        perCallBuffer,
        perChannelBuffer,
        scheme,
        connectTimeout,
        limitsNativeRetry);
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

  /** Returns the limit on an attempt's wait for a connection, if there is one. */
  public Optional<Duration> connectTimeout() {
    return Optional.ofNullable(connectTimeout);
  }

  /** Returns whether these settings came from {@link #nativeRetry}. */
  public boolean limitsNativeRetry() {
    return limitsNativeRetry;
  }
}
