package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import java.util.function.Supplier;

/**
 * A channel's retry settings, with what its builder adds to them.
 *
 * @param configs the source of the service config, which may not be that of the settings
 * @param limitsNativeRetry whether gRPC may retry by itself, and must then draw on the budget
 */
public record ChannelSetup(
    RetrySettings settings,
    Supplier<ServiceConfig> configs,
    int retryCeiling,
    int hedgeCeiling,
    boolean limitsNativeRetry) {

  /** The ceiling of a builder that sets none, under which the config's own holds. */
  public static final int NO_CEILING = Integer.MAX_VALUE;

  /** Returns the setup of a channel whose builder cannot be read. */
  public static ChannelSetup of(RetrySettings settings) {
    boolean mayRetry = settings.limitsNativeRetry() || settings.resolverScheme().isPresent();
    return new ChannelSetup(settings, settings.configs(), NO_CEILING, NO_CEILING, mayRetry);
  }
}
