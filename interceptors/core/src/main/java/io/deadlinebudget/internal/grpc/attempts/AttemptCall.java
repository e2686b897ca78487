package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One attempt: a real call that follows the {@link Replay}.
 *
 * <p>A client call may be used by one thread at a time, so starting, sending and cancelling all
 * happen in {@link #pump}. Any thread may call that, under no lock; the first one in does the work
 * for all. Only {@code request} goes round it, being thread-safe.
 */
final class AttemptCall<Q, A> extends ClientCall.Listener<A> {
  /** Where an attempt reports. Some reports come from attempts that no longer matter. */
  interface Owner<Q, A> {
    void onHeaders(AttemptCall<Q, A> attempt, Metadata headers);

    void onMessage(AttemptCall<Q, A> attempt, A message);

    /** {@code elsewhere} says that this is not one of the call's callback threads. */
    void onReady(AttemptCall<Q, A> attempt, boolean elsewhere);

    void onClose(AttemptCall<Q, A> attempt, Status status, Metadata trailers);

    /** gRPC will not close the attempt properly: it never started, or sending threw. */
    void onBroken(AttemptCall<Q, A> attempt, Status status);
  }

  final int number;
  final long start;

  private final Owner<Q, A> owner;
  private final Outgoing<Q, A> outgoing;
  private final Channel channel;
  private final CallOptions options;
  private final Replay<Q> replay;
  private final Metadata headers;
  private final AtomicInteger pumps = new AtomicInteger();
  private final AtomicLong requested = new AtomicLong();
  private volatile Replay.Step<Q> sent;
  private volatile @Nullable ClientCall<Q, A> starting;
  private volatile @Nullable ClientCall<Q, A> started;
  private volatile @Nullable Status cancellation;
  private volatile boolean alone;
  private volatile boolean owesReady;
  private volatile boolean owesInline;
  private volatile @Nullable Thread pumper;
  private volatile boolean over;

  AttemptCall(
      int number,
      Owner<Q, A> owner,
      Outgoing<Q, A> outgoing,
      Channel channel,
      CallOptions options,
      Replay<Q> replay,
      Metadata headers) {
    this.number = number;
    this.start = outgoing.service().now();
    this.owner = owner;
    this.outgoing = outgoing;
    this.channel = channel;
    this.options = options;
    this.replay = replay;
    this.headers = headers;
    this.sent = replay.start();
  }

  /** Has the next {@link #pump} cancel the attempt. */
  void markCancelled(Status status) {
    cancellation = status;
  }

  /** Cancels an attempt whose ending nobody waits for. */
  void abandon() {
    if (options.getExecutor() instanceof HandoverExecutor executor) {
      executor.handOver();
    }
    pump();
  }

  /** Lets go of each message once it is sent. Every other attempt must be marked cancelled. */
  void markAlone() {
    alone = true;
    sent.action = null;
  }

  void pump() {
    if (pumps.getAndIncrement() != 0) {
      return;
    }
    for (int missed = 1; missed != 0; missed = pumps.addAndGet(-missed)) {
      pumper = Thread.currentThread();
      try {
        catchUp();
      } catch (RuntimeException | Error thrown) {
        fail(thrown);
      } finally {
        pumper = null;
      }
    }
  }

  void forwardDemand() {
    ClientCall<Q, A> call = started;
    if (call != null) {
      long demand = replay.demand();
      long owed = demand - requested.getAndAccumulate(demand, Math::max);
      for (; owed > 0; owed -= Integer.MAX_VALUE) {
        call.request((int) Math.min(owed, Integer.MAX_VALUE));
      }
    }
  }

  boolean isReady() {
    ClientCall<Q, A> call = started;
    if (call != null && sent.next == null) {
      return call.isReady();
    }
    oweReady();
    return false;
  }

  Attributes attributes() {
    ClientCall<Q, A> call = started;
    return call == null ? Attributes.EMPTY : call.getAttributes();
  }

  private void catchUp() {
    while (!over) {
      ClientCall<Q, A> call = started;
      Status cancelled = cancellation;
      Replay.Step<Q> next = sent.next;
      if (cancelled != null) {
        over = true;
        if (call == null) {
          owner.onBroken(this, cancelled);
        } else {
          call.cancel(cancelled.getDescription(), cancelled.getCause());
        }
      } else if (call == null) {
        begin();
      } else if (next != null) {
        send(next, call);
      } else {
        if (owesReady) {
          boolean elsewhere = !owesInline;
          owesReady = false;
          owesInline = false;
          if (call.isReady()) {
            owner.onReady(this, elsewhere);
          }
        }
        return;
      }
    }
  }

  private void begin() {
    // The Context carries the caller's cancellation and values, whichever thread this is.
    Context previous = outgoing.context().attach();
    try {
      ClientCall<Q, A> call = channel.newCall(outgoing.method(), options);
      starting = call;
      call.start(this, headers);
      started = call;
    } finally {
      outgoing.context().detach(previous);
    }
    forwardDemand();
  }

  private void send(Replay.Step<Q> step, ClientCall<Q, A> call) {
    // The action is gone only if another attempt has won, and then this one is being cancelled.
    Consumer<ClientCall<Q, ?>> action = step.action;
    sent = step;
    if (alone) {
      step.action = null;
    }
    if (action != null) {
      action.accept(call);
    }
  }

  private void fail(Throwable thrown) {
    over = true;
    Status status = Status.fromThrowable(thrown);
    owner.onBroken(
        this, status.getDescription() == null ? status.withDescription("sending threw") : status);
    ClientCall<Q, A> call = started;
    if (call != null) {
      call.cancel("sending threw", thrown);
    }
  }

  private void oweReady() {
    // Only a direct executor calls back from within the pump, and it allows any thread.
    if (Thread.currentThread().equals(pumper)) {
      owesInline = true;
    }
    owesReady = true;
    pump();
  }

  @Override
  public void onHeaders(Metadata received) {
    owner.onHeaders(this, received);
  }

  @Override
  public void onMessage(A message) {
    owner.onMessage(this, message);
  }

  @Override
  public void onReady() {
    // This can come before start has returned, and shows that the call is usable.
    started = starting;
    if (number == 1 || sent.next == null) {
      owner.onReady(this, false);
    } else {
      oweReady();
    }
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    over = true;
    owner.onClose(this, status, trailers);
  }
}
