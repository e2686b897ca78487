package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.ServiceConfig;
import io.grpc.ManagedChannelBuilder;

/** Divides the work between a channel and the wrapper, through the builder's experimental API. */
final class NativeRetry {
  private NativeRetry() {}

  /** {@code disableRetry} would end transparent retries too; a limit of one attempt keeps them. */
  static void handOver(ManagedChannelBuilder<?> builder, ServiceConfig config) {
    builder.maxRetryAttempts(1);
    builder.maxHedgedAttempts(1);
    builder.defaultServiceConfig(config.channelConfig());
  }
}
