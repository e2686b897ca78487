package io.deadlinebudget.spring;

import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.deadlinebudget.spring.internal.HopProperties;
import io.grpc.Status;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.core.io.Resource;
import org.springframework.util.unit.DataSize;

/**
 * The properties as written. The text of each parameter becomes its description in an IDE.
 *
 * @param enabled Whether to apply deadline budgets at all.
 * @param name Name of the service in verdicts and metrics. Defaults to spring.application.name.
 * @param mode Whether to act on decisions, or only to report them.
 * @param edge Whether the service faces outside callers, who then see no verdicts.
 * @param entries Policies of requests that do not arrive by gRPC, by name or "[*]".
 * @param scopes Policies of parts of a handler, by a name such as "[jdbc/query]" or "[*]".
 * @param logVerdicts Whether to log the calls that are cut, at a limited rate.
 * @param checkNames What to do at start-up about an inbound setting that does nothing, such as a
 *     name that no server has.
 * @param upwardRetryStop Whether a call that fails because a downstream call gave up on its retries
 *     tells its own caller not to retry.
 * @param downwardRetryStop Whether calls made while serving a retry or a hedge get one attempt
 *     only.
 * @param channel Settings of single channels, by their names under spring.grpc.client.channel.
 */
@ConfigurationProperties("deadline-budget")
record BudgetProperties(
    @DefaultValue("true") boolean enabled,
    @Nullable String name,
    @DefaultValue("enforce") Mode mode,
    @DefaultValue Modes modes,
    @DefaultValue("false") boolean edge,
    @DefaultValue ReserveProperties reserve,
    @DefaultValue Direction inbound,
    @DefaultValue Direction outbound,
    @DefaultValue Map<String, HopProperties> entries,
    @DefaultValue Map<String, HopProperties> scopes,
    @DefaultValue PolicyProperties policy,
    @DefaultValue("false") boolean logVerdicts,
    @DefaultValue("warn") NameCheck checkNames,
    @DefaultValue MetricsProperties metrics,
    @DefaultValue AdmissionProperties admission,
    @DefaultValue RetryBudgetProperties retryBudget,
    @DefaultValue("true") boolean upwardRetryStop,
    @DefaultValue("true") boolean downwardRetryStop,
    @DefaultValue Map<String, Channel> channel) {

  /** What to do about an inbound setting that does nothing. */
  enum NameCheck {
    OFF,
    WARN,
    FAIL
  }

  /**
   * A policy file, which lies over the properties.
   *
   * @param file Path of a policy file, or its location on the class path.
   * @param follow Whether to apply the file again whenever it changes.
   */
  record PolicyProperties(@Nullable String file, @DefaultValue("false") boolean follow) {}

  /**
   * The metrics in the application's MeterRegistry.
   *
   * @param compact Whether to keep less than a quarter of the series, with one coarse histogram.
   */
  record MetricsProperties(@DefaultValue("false") boolean compact) {}

  /**
   * Exceptions to the service's mode.
   *
   * @param services Modes by service, served or called. Write a key as "[pkg.Service]".
   * @param methods Modes by method, served or called. Write a key as "[pkg.Service/Method]".
   */
  record Modes(@DefaultValue Map<String, Mode> services, @DefaultValue Map<String, Mode> methods) {}

  /**
   * What the service keeps of each budget.
   *
   * @param enabled Whether to keep a reserve for the fallback and the response.
   * @param fraction Share of the budget received, above 0 and below 1. Defaults to 0.1.
   * @param atLeast Least time that the fraction keeps. Defaults to 1ms.
   * @param atMost Most time that the fraction keeps. Defaults to 1s.
   * @param fixed Time to keep from every budget, in place of a fraction.
   */
  record ReserveProperties(
      @DefaultValue("true") boolean enabled,
      @Nullable Double fraction,
      @Nullable Duration atLeast,
      @Nullable Duration atMost,
      @Nullable Duration fixed) {}

  /**
   * The policies for calls served, or for calls made.
   *
   * @param cap Longest that a unary call may take, whatever its caller allows.
   * @param defaultTimeout Budget of a unary call that has no deadline at all. Defaults to 30s.
   * @param minimum Least time in which a call is still useful. With less, it is not started.
   * @param priority Priority under overload. An inbound call takes it only if its caller sent none.
   * @param mode Whether to act on these limits, or only to report them.
   * @param interrupt Whether to interrupt a handler that runs out of time. For inbound calls only.
   * @param services Policies by service. Write a key as "[pkg.Service]".
   * @param methods Policies by method. Write a key as "[pkg.Service/Method]".
   */
  record Direction(
      @Nullable String cap,
      @Nullable Duration defaultTimeout,
      @Nullable String minimum,
      @Nullable Priority priority,
      @Nullable Mode mode,
      @Nullable Boolean interrupt,
      @DefaultValue Map<String, HopProperties> services,
      @DefaultValue Map<String, HopProperties> methods) {

    HopProperties forAll() {
      return new HopProperties(cap, defaultTimeout, minimum, priority, mode, interrupt);
    }
  }

  /**
   * The limit on handlers that run at once.
   *
   * @param enabled Whether to limit handlers. Off until any admission property is set.
   * @param concurrency Fixed number of handlers that run at once, "adaptive" (the default) or
   *     "none".
   * @param minConcurrency Lowest that an adaptive limit goes. Defaults to 1.
   * @param maxConcurrency Most handlers that ever run at once. With only min-concurrency set, it is
   *     1000; with neither, there is no ceiling.
   * @param queueBound Most calls that may wait. Defaults to 4096.
   * @param shedCode Status code of shed calls. Defaults to DEADLINE_EXCEEDED.
   * @param streams Whether streaming calls need a permit too. Defaults to false.
   * @param holdAfterCancel Longest that a cancelled call keeps its permit while its handler goes
   *     on.
   * @param services Limits of their own by service. Write a key as "[pkg.Service]".
   * @param methods Limits of their own by method. Write a key as "[pkg.Service/Method]".
   */
  record AdmissionProperties(
      @Nullable Boolean enabled,
      @Nullable String concurrency,
      @Nullable Integer minConcurrency,
      @Nullable Integer maxConcurrency,
      @Nullable Integer queueBound,
      Status.@Nullable Code shedCode,
      @Nullable Boolean streams,
      @Nullable Duration holdAfterCancel,
      @DefaultValue Map<String, NamedAdmission> services,
      @DefaultValue Map<String, NamedAdmission> methods) {

    NamedAdmission forAll() {
      return new NamedAdmission(
          concurrency,
          minConcurrency,
          maxConcurrency,
          queueBound,
          shedCode,
          streams,
          holdAfterCancel);
    }
  }

  /** The limit of one service or method, with the settings of {@link AdmissionProperties}. */
  record NamedAdmission(
      @Nullable String concurrency,
      @Nullable Integer minConcurrency,
      @Nullable Integer maxConcurrency,
      @Nullable Integer queueBound,
      Status.@Nullable Code shedCode,
      @Nullable Boolean streams,
      @Nullable Duration holdAfterCancel) {
    static final NamedAdmission UNSET =
        new NamedAdmission(null, null, null, null, null, null, null);
  }

  /**
   * The allowance for retries and hedges.
   *
   * @param tokensPerSuccess Tokens that a successful call earns. Defaults to 0.1.
   * @param tokensPerSecond Tokens that a second earns. Defaults to 1.
   * @param initialTokens Tokens at the start. Defaults to 10, or the capacity if that is less.
   * @param capacity Most tokens held. Defaults to 20.
   * @param retryCost Tokens that a retry costs. Defaults to 1.
   * @param hedgeCost Tokens that a hedge, or a retry after a timeout, costs. Defaults to 1.5.
   * @param sharedAs Name under which channels draw on the same tokens. By default each has its own.
   */
  record RetryBudgetProperties(
      @Nullable Double tokensPerSuccess,
      @Nullable Double tokensPerSecond,
      @Nullable Double initialTokens,
      @Nullable Double capacity,
      @Nullable Double retryCost,
      @Nullable Double hedgeCost,
      @Nullable String sharedAs) {}

  /**
   * What Boot's own properties cannot say about a channel.
   *
   * @param serviceConfig Location of a service config in gRPC's standard JSON.
   * @param attemptCeiling Most attempts that a policy may ask for. Defaults to 5.
   * @param retryBudget Changes to the service's retry budget for this channel.
   * @param perCallBuffer Bytes that one call may keep for replay. Defaults to 1MB.
   * @param perChannelBuffer Bytes that all calls may keep for replay. Defaults to 16MB.
   * @param connectTimeout Longest that an attempt may wait for name resolution and a connection.
   * @param nativeRetry Whether gRPC carries out the channel's retries, within the retry budget.
   * @param followResolver Scheme, such as dns, of the name resolver whose service config is
   *     preferred.
   * @param external Whether the channel leaves the organisation, so that its calls carry neither
   *     the priority nor this service's name.
   * @param steering Whether to balance calls with the deadline_budget policy, which steers them
   *     away from sick replicas.
   */
  record Channel(
      @Nullable Resource serviceConfig,
      @Nullable Integer attemptCeiling,
      @Nullable RetryBudgetProperties retryBudget,
      @Nullable DataSize perCallBuffer,
      @Nullable DataSize perChannelBuffer,
      @Nullable Duration connectTimeout,
      @DefaultValue("false") boolean nativeRetry,
      @Nullable String followResolver,
      @DefaultValue("false") boolean external,
      @DefaultValue("false") boolean steering) {
    static final Channel UNSET =
        new Channel(null, null, null, null, null, null, false, null, false, false);
  }
}
