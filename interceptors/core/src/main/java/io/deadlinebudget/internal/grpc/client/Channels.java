package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.internal.grpc.channel.ChannelSetup;
import io.deadlinebudget.internal.grpc.channel.RetryChannel;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.retry.Tokens;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.ClientInterceptor;
import io.grpc.ManagedChannelBuilder;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** The three ways to give a channel of one service the retry wrapper. Thread-safe. */
public final class Channels {
  /**
   * The tokens of one name, and whether the service's own retry budget, which can change, made
   * them.
   */
  private record Shared(Tokens tokens, boolean services) {}

  private final Service service;
  private final Map<String, Shared> sharedTokens;
  private final boolean external;

  public Channels(Service service) {
    this(service, new ConcurrentHashMap<>(), false);
  }

  private Channels(Service service, Map<String, Shared> sharedTokens, boolean external) {
    this.service = service;
    this.sharedTokens = sharedTokens;
    this.external = external;
  }

  /** Returns the same, for channels that are told neither the priority nor our name. */
  public Channels external() {
    return new Channels(service, sharedTokens, true);
  }

  /** Returns a builder to use in place of {@code builder}. */
  public ManagedChannelBuilder<?> wrap(ManagedChannelBuilder<?> builder, RetrySettings settings) {
    return new WrappingBuilder(this, builder, Objects.requireNonNull(settings, "settings"));
  }

  /** Adds the wrapper to {@code builder}, and returns that. */
  public <B extends ManagedChannelBuilder<?>> B configure(B builder, RetrySettings settings) {
    RetryChannel channel = open(ChannelSetup.of(settings));
    channel.takeOver(builder);
    builder.intercept(interceptorFor(channel));
    return builder;
  }

  /** Returns the wrapper for a channel whose builder a framework owns. */
  public ClientInterceptor interceptor(RetrySettings settings) {
    if (settings.resolverScheme().isPresent()) {
      throw new IllegalArgumentException(
          "followingResolver needs the channel's builder: use configure(builder, settings)");
    }
    return interceptorFor(open(ChannelSetup.of(settings)));
  }

  RetryChannel open(ChannelSetup setup) {
    return new RetryChannel(service, setup, tokensFor(setup.settings()));
  }

  ClientInterceptor interceptorFor(RetryChannel channel) {
    return new BudgetClientInterceptor(service, channel, external);
  }

  private Tokens tokensFor(RetrySettings settings) {
    RetryBudget services = service.settings().retryBudget();
    RetryBudget budget = settings.budget().orElse(services);
    Shared own = new Shared(new Tokens(budget, service.now()), settings.budget().isEmpty());
    Shared shared =
        budget.sharedName().map(name -> sharedTokens.putIfAbsent(name, own)).orElse(own);
    Tokens tokens = shared.tokens;
    if (shared.services && own.services) {
      // Their channels may have made no call since the service's budget last changed.
      tokens.follow(services, service.now());
    }
    if (!tokens.settings().equals(budget)) {
      throw new IllegalArgumentException(
          "channels that share the retry budget \"%s\" must set it alike, but got %s and %s"
              .formatted(budget.sharedName().orElseThrow(), tokens.settings(), budget));
    }
    return tokens;
  }
}
