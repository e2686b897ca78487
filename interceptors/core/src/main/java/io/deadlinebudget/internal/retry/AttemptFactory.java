package io.deadlinebudget.internal.retry;

import io.deadlinebudget.internal.Outgoing;
import io.deadlinebudget.internal.RetryHeaders;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Metadata;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Gives each attempt of one call its own headers and options. */
final class AttemptFactory<Q, A> {
  private final Outgoing<Q, A> outgoing;
  private final Channel channel;
  private final Replay<Q> replay;
  private final Metadata callersHeaders;

  /** Starting a call changes its headers, so later attempts copy these untouched ones. */
  private final Metadata snapshot;

  private final @Nullable NativeRetryProbe probe;

  AttemptFactory(
      Outgoing<Q, A> outgoing,
      Channel channel,
      RetryRoute route,
      Replay<Q> replay,
      Metadata headers) {
    this.outgoing = outgoing;
    this.channel = channel;
    this.replay = replay;
    this.callersHeaders = headers;
    this.snapshot = RetryHeaders.copy(headers);
    this.probe = route.channel().newProbe();
  }

  /** Makes an attempt, which sends nothing until it is pumped. */
  AttemptCall<Q, A> make(int number, AttemptCall.Owner<Q, A> owner, boolean mayBeAbandoned) {
    Metadata headers = callersHeaders;
    if (number > 1) {
      headers = RetryHeaders.copy(snapshot);
      RetryHeaders.setPreviousAttempts(headers, number - 1);
    }
    CallOptions options = probe == null ? outgoing.options() : probe.watch(outgoing.options());
    Executor executor = options.getExecutor();
    if (mayBeAbandoned && executor != null) {
      Executor spare = outgoing.service().threads().spare();
      options = options.withExecutor(new HandoverExecutor(executor, spare));
    }
    return new AttemptCall<>(number, owner, outgoing, channel, options, replay, headers);
  }

  /** Returns whether a hop above, or the channel beneath, has retried this request. */
  boolean retriedElsewhere() {
    return outgoing.servesRetry() || (probe != null && probe.sawRetry());
  }
}
