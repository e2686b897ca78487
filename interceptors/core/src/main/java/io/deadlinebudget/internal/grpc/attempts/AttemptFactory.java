package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.wire.RetryHeaders;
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

  private final @Nullable NativeRetryDetector detector;

  AttemptFactory(
      Outgoing<Q, A> outgoing,
      Channel channel,
      boolean nativeRetryIsOff,
      Replay<Q> replay,
      Metadata headers) {
    this.outgoing = outgoing;
    this.channel = channel;
    this.replay = replay;
    this.callersHeaders = headers;
    this.snapshot = RetryHeaders.copy(headers);
    this.detector = nativeRetryIsOff ? null : new NativeRetryDetector();
  }

  /** Makes an attempt, which sends nothing until it is pumped. */
  AttemptCall<Q, A> make(int number, AttemptCall.Owner<Q, A> owner, boolean mayBeAbandoned) {
    Metadata headers = callersHeaders;
    if (number > 1) {
      headers = RetryHeaders.copy(snapshot);
      RetryHeaders.setPreviousAttempts(headers, number - 1);
    }
    CallOptions options =
        detector == null ? outgoing.options() : detector.watch(outgoing.options());
    Executor executor = options.getExecutor();
    if (mayBeAbandoned && executor != null) {
      Executor spare = outgoing.service().threads()::execute;
      options = options.withExecutor(new HandoverExecutor(executor, spare));
    }
    return new AttemptCall<>(number, owner, outgoing, channel, options, replay, headers);
  }

  /** Returns whether a hop above, or the channel beneath, has retried this request. */
  boolean retriedElsewhere() {
    return outgoing.servesRetry() || (detector != null && detector.sawRetry());
  }
}
