package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.ServiceConfig;
import io.grpc.ManagedChannelBuilder;

/** Divides the work between a channel and the wrapper, through the builder's experimental API. */
final class NativeRetry {
  private NativeRetry() {}

  /**
   * An earlier default config on the builder stays if ours has nothing to put in its place, and if
   * its retries cannot come on top of the wrapper's.
   *
   * @param mayRetry whether the channel keeps its right to retry, for a policy that we cannot see
   */
  static void handOver(ManagedChannelBuilder<?> builder, ServiceConfig config, boolean mayRetry) {
    if (!mayRetry) {
      // disableRetry would end transparent retries too; a limit of one attempt keeps them.
      builder.maxRetryAttempts(1);
      builder.maxHedgedAttempts(1);
    }
    if (mayRetry ? !config.equals(ServiceConfig.empty()) : !config.channelConfig().isEmpty()) {
      builder.defaultServiceConfig(config.channelConfig());
    }
  }
}
