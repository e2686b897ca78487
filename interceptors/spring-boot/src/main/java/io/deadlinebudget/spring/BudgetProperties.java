package io.deadlinebudget.spring;

import io.deadlinebudget.policy.Mode;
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
    @Nullable AdmissionProperties admission,
    @DefaultValue RetryBudgetProperties retryBudget,
    @DefaultValue("true") boolean upwardRetryStop,
    @DefaultValue("true") boolean downwardRetryStop,
    @DefaultValue Map<String, Channel> channel) {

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
   * @param services Policies by service. Write a key as "[pkg.Service]".
   * @param methods Policies by method. Write a key as "[pkg.Service/Method]".
   */
  record Direction(
      @Nullable Duration cap,
      @Nullable Duration defaultTimeout,
      @Nullable Duration minimum,
      @DefaultValue Map<String, Policy> services,
      @DefaultValue Map<String, Policy> methods) {

    Policy forAll() {
      return new Policy(cap, defaultTimeout, minimum);
    }
  }

  /**
   * The policy of one service or method.
   *
   * @param cap Longest that a call may take, whatever its caller allows.
   * @param defaultTimeout Budget of a call that has no deadline at all.
   * @param minimum Least time in which a call is still useful. With less, it is not started.
   */
  record Policy(
      @Nullable Duration cap, @Nullable Duration defaultTimeout, @Nullable Duration minimum) {}

  /**
   * The limit on handlers that run at once.
   *
   * @param enabled Whether to limit handlers. Off until any admission property is set.
   * @param concurrency Fixed number of handlers that run at once. Without it, the limit adapts.
   * @param minConcurrency Lowest that an adaptive limit goes. Defaults to 1.
   * @param maxConcurrency Most handlers that ever run at once. With only min-concurrency set, it is
   *     1000; with neither, there is no ceiling.
   * @param queueBound Most calls that may wait. Defaults to 4096.
   * @param shedCode Status code of shed calls. Defaults to DEADLINE_EXCEEDED.
   */
  record AdmissionProperties(
      @Nullable Boolean enabled,
      @Nullable Integer concurrency,
      @Nullable Integer minConcurrency,
      @Nullable Integer maxConcurrency,
      @Nullable Integer queueBound,
      Status.@Nullable Code shedCode) {}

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
   * @param steering Whether to balance calls with the deadline_budget policy, which steers them
   *     away from sick replicas.
   */
  record Channel(
      @Nullable Resource serviceConfig,
      @Nullable Integer attemptCeiling,
      @Nullable RetryBudgetProperties retryBudget,
      @Nullable DataSize perCallBuffer,
      @Nullable DataSize perChannelBuffer,
      @DefaultValue("false") boolean steering) {
    static final Channel UNSET = new Channel(null, null, null, null, null, false);
  }
}
