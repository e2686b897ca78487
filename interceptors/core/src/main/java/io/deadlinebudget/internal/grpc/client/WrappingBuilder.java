package io.deadlinebudget.internal.grpc.client;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.internal.grpc.channel.BudgetedChannel;
import io.deadlinebudget.internal.grpc.channel.ChannelSetup;
import io.deadlinebudget.internal.grpc.channel.RetryChannel;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingChannelBuilder2;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * A builder that notes the retry settings that pass through it, and builds a {@link
 * BudgetedChannel}. gRPC keeps its right to retry, for a policy that comes from the resolver. Not
 * thread-safe, like any channel builder.
 */
final class WrappingBuilder extends ForwardingChannelBuilder2<WrappingBuilder> {
  private static final Logger logger = Logger.getLogger(WrappingBuilder.class.getName());
  private static final int GRPC_DEFAULT_CEILING = ServiceConfig.empty().attemptCeiling();

  private final Channels channels;
  private final ManagedChannelBuilder<?> builder;
  private final Slot slot = new Slot();
  private RetrySettings settings;
  private @Nullable Map<String, ?> defaultConfig;
  private @Nullable Integer retryCeiling;
  private @Nullable Integer hedgeCeiling;
  private boolean retries = true;

  WrappingBuilder(Channels channels, ManagedChannelBuilder<?> builder, RetrySettings settings) {
    this.channels = channels;
    this.builder = builder;
    this.settings = settings;
    builder.intercept(slot);
  }

  @Override
  protected ManagedChannelBuilder<?> delegate() {
    return builder;
  }

  @Override
  public WrappingBuilder defaultServiceConfig(@Nullable Map<String, ?> config) {
    defaultConfig = config == null ? Map.of() : config;
    return this;
  }

  @Override
  public WrappingBuilder maxRetryAttempts(int attempts) {
    retryCeiling = attempts;
    return super.maxRetryAttempts(attempts);
  }

  @Override
  public WrappingBuilder maxHedgedAttempts(int attempts) {
    hedgeCeiling = attempts;
    return super.maxHedgedAttempts(attempts);
  }

  @Override
  public WrappingBuilder perRpcBufferLimit(long bytes) {
    settings = settings.limitsNativeRetry() ? settings : settings.withPerCallBuffer(bytes);
    return super.perRpcBufferLimit(bytes);
  }

  @Override
  public WrappingBuilder retryBufferSize(long bytes) {
    settings = settings.limitsNativeRetry() ? settings : settings.withPerChannelBuffer(bytes);
    return super.retryBufferSize(bytes);
  }

  @Override
  public WrappingBuilder disableRetry() {
    retries = false;
    return super.disableRetry();
  }

  @Override
  public WrappingBuilder enableRetry() {
    retries = true;
    return super.enableRetry();
  }

  @Override
  public ManagedChannel build() {
    RetryChannel channel = channels.open(setup());
    channel.takeOver(builder);
    ManagedChannel real = builder.build();
    return new BudgetedChannel(
        real, channel.lifecycle(), slot.take(channels.interceptorFor(channel)));
  }

  private ChannelSetup setup() {
    // A config that is already loaded has its own ceiling; a map has gRPC's.
    int unset = defaultConfig == null ? ChannelSetup.NO_CEILING : GRPC_DEFAULT_CEILING;
    int mostRetries = retries ? Objects.requireNonNullElse(retryCeiling, unset) : 1;
    int mostHedges = retries ? Objects.requireNonNullElse(hedgeCeiling, unset) : 1;
    Supplier<ServiceConfig> configs = settings.configs();
    if (defaultConfig != null) {
      int ceiling = Math.max(GRPC_DEFAULT_CEILING, Math.max(mostRetries, mostHedges));
      ServiceConfig config = ServiceConfig.withAttemptCeiling(ceiling).parse(defaultConfig);
      configs = () -> config;
    } else {
      warnIfAboveTheCeilingOf(configs.get());
    }
    return new ChannelSetup(settings, configs, mostRetries, mostHedges, true);
  }

  private void warnIfAboveTheCeilingOf(ServiceConfig loaded) {
    int asked =
        Math.max(
            Objects.requireNonNullElse(retryCeiling, 0),
            Objects.requireNonNullElse(hedgeCeiling, 0));
    if (asked > loaded.attemptCeiling() && !loaded.equals(ServiceConfig.empty())) {
      logger.warning(
          ("The builder allows " + asked + " attempts, but the service config was loaded with at")
              + (" most " + loaded.attemptCeiling())
              + ". Load it with ServiceConfig.withAttemptCeiling.");
    }
  }

  /**
   * Keeps the wrapper's place among the builder's interceptors. All the channels that it builds
   * share that, so the calls of any but the first carry their own wrapper in their options.
   */
  private static final class Slot implements ClientInterceptor {
    private final CallOptions.Key<ClientInterceptor> own = CallOptions.Key.create("retry wrapper");
    private volatile @Nullable ClientInterceptor first;

    /** Returns what the calls of the wrapper's channel must do to their options. */
    UnaryOperator<CallOptions> take(ClientInterceptor wrapper) {
      if (first != null) {
        return options -> options.withOption(own, wrapper);
      }
      first = wrapper;
      return UnaryOperator.identity();
    }

    @Override
    public <Q, A> ClientCall<Q, A> interceptCall(
        MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
      ClientInterceptor wrapper = options.getOption(own);
      if (wrapper == null) {
        wrapper = first;
      }
      if (wrapper == null) {
        throw new IllegalStateException(
            "build the channel with the builder that wrap returned, not the one that it was given");
      }
      return wrapper.interceptCall(method, options, next);
    }
  }
}
