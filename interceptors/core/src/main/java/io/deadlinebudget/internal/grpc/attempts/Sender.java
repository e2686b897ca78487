package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.wire.Causes;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Drives the real call of one attempt: makes it, starts it, sends it what the {@link Replay} holds,
 * and cancels it at any point if told to. Each step depends only on the state:
 *
 * <pre>
 * State                        Step
 * over                         none
 * marked cancelled             cancel the call, and be over
 * not started                  make the call and start it
 * the config is still to come  none
 * behind the replay            send its next step
 * caught up                    call onReady, if the caller was told that the call was not ready
 * </pre>
 *
 * <p>A client call may be used by one thread at a time, so all of that happens in {@link #run}. Any
 * thread may call that, under no lock; the first one in does the work for all. Only {@code request}
 * goes round it, being thread-safe.
 */
final class Sender<Q, A> implements Runnable {
  private static final Logger logger = Logger.getLogger(Sender.class.getName());

  private final AttemptCall<Q, A> attempt;
  private final Attempts<Q, A> owner;
  private final RetryingCall<Q, A> caller;
  private final CallOptions options;
  private final Metadata headers;

  /** The threads that have asked for {@link #run} since it last caught up. */
  private final AtomicInteger runs = new AtomicInteger();

  private final AtomicLong requested = new AtomicLong();
  private volatile @Nullable Thread runner;
  private volatile Step<Q> sent;
  private volatile @Nullable ClientCall<Q, A> made;
  private volatile @Nullable ClientCall<Q, A> started;
  private volatile @Nullable Status cancellation;
  private volatile boolean alone;
  private volatile boolean owesReady;
  private volatile boolean owesInline;
  private volatile boolean over;

  Sender(AttemptCall<Q, A> attempt, Attempts<Q, A> owner, CallOptions options, Metadata headers) {
    this(attempt, owner, options, headers, owner.call.replay.start());
  }

  private Sender(
      AttemptCall<Q, A> attempt,
      Attempts<Q, A> owner,
      CallOptions options,
      Metadata headers,
      Step<Q> sent) {
    this.attempt = attempt;
    this.owner = owner;
    this.caller = owner.call;
    this.options = options;
    this.headers = headers;
    this.sent = sent;
  }

  /** Returns the sender of an attempt that has ended, and has nothing to send or ask for. */
  static <Q, A> Sender<Q, A> finished(
      AttemptCall<Q, A> attempt, Attempts<Q, A> owner, @Nullable ClientCall<Q, A> call) {
    Sender<Q, A> sender =
        new Sender<>(attempt, owner, CallOptions.DEFAULT, new Metadata(), Step.halfClose());
    sender.requested.set(Long.MAX_VALUE);
    sender.started = call;
    sender.over = true;
    return sender;
  }

  /** Returns the status of a call whose attempt threw while it was made, started or written to. */
  static Status statusOf(Throwable thrown) {
    Status status = Causes.statusOf(thrown);
    return status.getDescription() == null ? status.withDescription("sending threw") : status;
  }

  /**
   * Cancels the real call of an attempt that threw, if one was made. Even a start that throws may
   * have opened a stream, which the caller can no longer reach.
   */
  static void cancelBroken(@Nullable ClientCall<?, ?> call, Throwable thrown) {
    if (call == null) {
      return;
    }
    try {
      call.cancel("sending threw", thrown);
    } catch (RuntimeException again) {
      // An interceptor that could not start may have nothing to cancel. The caller has the cause.
      logger.log(Level.FINE, "Could not cancel an attempt that threw", again);
    }
  }

  /** Has the next {@link #run} cancel the attempt. */
  void markCancelled(Status status) {
    cancellation = status;
  }

  /** Cancels an attempt whose ending nobody waits for. */
  void abandon() {
    if (options.getExecutor() instanceof HandoverExecutor executor) {
      executor.handOver();
    }
    run();
  }

  /** Lets go of each message once it is sent. Every other attempt must be marked cancelled. */
  void markAlone() {
    alone = true;
    sent.forget();
  }

  /** Does whatever the attempt has still to do. */
  @Override
  public void run() {
    if (runs.getAndIncrement() != 0) {
      return;
    }
    for (int missed = 1; missed != 0; missed = runs.addAndGet(-missed)) {
      runner = Thread.currentThread();
      try {
        catchUp();
      } catch (RuntimeException | Error thrown) {
        fail(thrown);
      } finally {
        runner = null;
      }
    }
  }

  void forwardDemand() {
    ClientCall<Q, A> call = started;
    if (call != null) {
      long demand = caller.replay.demand();
      long owed = demand - requested.getAndAccumulate(demand, Math::max);
      for (; owed > 0; owed -= Integer.MAX_VALUE) {
        call.request((int) Math.min(owed, Integer.MAX_VALUE));
      }
    }
  }

  boolean isReady() {
    ClientCall<Q, A> call = started;
    if (call != null && sent.next() == null) {
      return call.isReady();
    }
    oweReady();
    return false;
  }

  Attributes attributes() {
    ClientCall<Q, A> call = started;
    return call == null ? Attributes.EMPTY : call.getAttributes();
  }

  void onReady() {
    // This can come before start has returned, and shows that the call is usable.
    started = made;
    if (attempt.number > 1 && sent.next() != null) {
      oweReady();
    } else if (attempt.isLive()) {
      owner.delivery.ready();
    }
  }

  void onClose() {
    over = true;
  }

  private void catchUp() {
    while (!over) {
      // Read first: an attempt that is replaced is marked cancelled before this turns false.
      boolean awaitsConfig = caller.awaitsConfig();
      Status cancelled = cancellation;
      ClientCall<Q, A> call = started;
      Step<Q> next = sent.next();
      if (cancelled != null) {
        over = true;
        if (call == null) {
          attempt.onBroken(cancelled);
        } else {
          call.cancel(cancelled.getDescription(), cancelled.getCause());
        }
      } else if (call == null) {
        if (!begin()) {
          return;
        }
      } else if (awaitsConfig) {
        return;
      } else if (next != null) {
        send(next, call);
      } else {
        payReady(call);
        return;
      }
    }
  }

  /** Returns false if making the call woke the resolver, whose answer must be taken in first. */
  private boolean begin() {
    // The Context carries the caller's cancellation and values, whichever thread this is.
    Context context = caller.outgoing().context();
    Context previous = context.attach();
    try {
      ClientCall<Q, A> call = made;
      if (call == null) {
        call = caller.channel.newCall(caller.outgoing().method(), options);
        made = call;
      }
      if (caller.awaitsConfig() && !caller.lifecycle().awaitsConfig()) {
        return false;
      }
      call.start(attempt, headers);
      started = call;
    } finally {
      context.detach(previous);
    }
    forwardDemand();
    return true;
  }

  private void send(Step<Q> step, ClientCall<Q, A> call) {
    Q message = step.message();
    sent = step;
    if (alone) {
      step.forget();
    }
    // If another attempt has won, the message may have been gone.
    if (cancellation == null) {
      step.sendTo(call, message);
    }
    attempt.countIfUnwatched();
  }

  private void fail(Throwable thrown) {
    over = true;
    attempt.onBroken(statusOf(thrown));
    cancelBroken(made, thrown);
  }

  private void oweReady() {
    // Only a direct executor calls back from within run(), and it allows any thread.
    if (Thread.currentThread().equals(runner)) {
      owesInline = true;
    }
    owesReady = true;
    run();
  }

  private void payReady(ClientCall<Q, A> call) {
    if (owesReady) {
      boolean inline = owesInline;
      owesReady = false;
      owesInline = false;
      if (call.isReady() && attempt.isLive()) {
        if (inline) {
          owner.delivery.ready();
        } else {
          caller.outgoing().post(owner.delivery::ready);
        }
      }
    }
  }
}
