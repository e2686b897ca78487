package io.deadlinebudget.internal.grpc.attempts;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.RetryDecision;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The state machine of a retried or hedged call. Its {@link Schedule} says when attempts start.
 *
 * <pre>
 * State      Known by           Goes to
 * open       live, none chosen  waiting, when its last live attempt fails and another is due;
 *                               committed, on headers, a full buffer or a cancel; or over
 * waiting    none live          open, when the next attempt starts; or over
 * committed  one chosen         over, when that attempt closes
 * over       over               nothing: later events are ignored
 * </pre>
 */
final class Attempts<Q, A> extends StateMachine {
  private static final Status LOST = Status.CANCELLED.withDescription("another attempt was chosen");
  private static final Status REPLACED =
      Status.CANCELLED.withDescription("starting again under the resolver's service config");

  final RetryingCall<Q, A> call;
  final AttemptHeaders headers;
  final Delivery<A> delivery;

  // These are written under the monitor, and read without it.
  private volatile List<AttemptCall<Q, A>> live = List.of();
  private volatile @Nullable AttemptCall<Q, A> chosen;
  private volatile int count;
  private volatile boolean answered;
  private volatile boolean over;

  @GuardedBy("this")
  private @Nullable Schedule<Q, A> schedule;

  @GuardedBy("this")
  private @Nullable Watcher<Q, A> watcher;

  @GuardedBy("this")
  private @Nullable Status cancellation;

  @GuardedBy("this")
  private boolean connectedAtEnd;

  Attempts(RetryingCall<Q, A> call, ClientCall.Listener<A> listener, AttemptHeaders headers) {
    this.call = call;
    this.headers = headers;
    this.delivery = new Delivery<>(listener, call);
  }

  List<AttemptCall<Q, A>> live() {
    return live;
  }

  @Nullable AttemptCall<Q, A> chosen() {
    return chosen;
  }

  int count() {
    return count;
  }

  boolean isAnswered() {
    return answered;
  }

  @Override
  boolean isOver() {
    return over;
  }

  synchronized boolean gaveUp() {
    return schedule != null && schedule.gaveUp();
  }

  synchronized boolean connectedAtEnd() {
    return connectedAtEnd;
  }

  @Override
  synchronized void afterEachEvent() {
    if (schedule != null) {
      schedule.keepBackstop();
    }
  }

  @Override
  synchronized void onFault(Throwable thrown) {
    if (!over) {
      Status status = Status.INTERNAL.withDescription("could not go on retrying").withCause(thrown);
      end(AttemptResult.local(status, null));
    }
  }

  /** Returns whether the call goes on with this attempt, which the server has begun to answer. */
  boolean answeredBy(AttemptCall<Q, A> attempt) {
    if (!answered) {
      change(() -> onAnswer(attempt));
    }
    return attempt.equals(chosen) && !over;
  }

  /** Takes the place of {@link #start} for a call whose {@link FirstAttempt} has failed. */
  synchronized void adopt(
      AttemptCall<Q, A> first, boolean answered, @Nullable Status cancellation) {
    this.count = 1;
    this.live = List.of(first);
    this.chosen = call.replay.isReleased() ? first : null;
    this.answered = answered;
    this.cancellation = cancellation;
  }

  // The events. Each is run by change().

  synchronized void start() {
    if (!call.holdChannel()) {
      endIfWaiting(AttemptResult.SHUT_DOWN);
      return;
    }
    launch(1, Charge.FIRST, null);
    if (call.plan().timesAttempts()) {
      // A hedge must not overtake the first attempt, from which it inherits headers.
      afterwards(() -> change(this::startTimers));
    }
    if (call.awaitsConfig()) {
      watchForEndings();
    }
  }

  /** An attempt that is out closes by itself, on the thread on which gRPC would close it. */
  synchronized void cancel(Status status) {
    cancellation = status;
    endIfWaiting(status);
    if (!over) {
      AttemptCall<Q, A> attempt = live.get(0);
      commit(attempt);
      attempt.sender.markCancelled(status);
      afterwards(attempt.sender);
    }
  }

  /** Makes this the only attempt, if it is live, and lets go of what was kept for others. */
  synchronized void commit(AttemptCall<Q, A> attempt) {
    if (live.contains(attempt)) {
      abandonAllBut(attempt);
      attempt.sender.markAlone();
      call.replay.release();
      chosen = attempt;
      if (schedule != null) {
        schedule.follow(attempt);
      }
    }
  }

  synchronized void onConnectionChange(AttemptCall<Q, A> attempt) {
    if (schedule != null) {
      schedule.onConnectionChange(attempt);
    }
  }

  synchronized void onClose(
      AttemptCall<Q, A> attempt, Status status, Metadata trailers, boolean contextCancelled) {
    Detour detour = attempt.detour;
    if (detour != null && detour.refusedThePick() && chosen == null && remove(attempt)) {
      launch(attempt.number, attempt.charge, detour.again());
      return;
    }
    if (!retire(attempt, status.getCode())) {
      return;
    }
    attempt.settle(status.getCode());
    AttemptResult result =
        AttemptResult.closed(
            attempt, status, trailers, call.lifecycle().isAborted(), lastFailure());
    if (cancellation != null && !answered && !status.isOk()) {
      // The failure may have been on its way when the caller cancelled, and would have been
      // retried.
      end(new AttemptResult(attempt.number, cancellation, new Metadata(), result.kind(), null));
    } else if (status.isOk() || cancellation != null || contextCancelled) {
      end(result);
    } else {
      schedule().failed(attempt, result);
    }
    if (over) {
      chosen = attempt;
      connectedAtEnd |= attempt.watch.connected();
    }
  }

  /** gRPC will not close the attempt properly: it never started, or sending threw. */
  synchronized void onBroken(AttemptCall<Q, A> attempt, Status fault) {
    // Sending throws if a cancel from another thread has overtaken it.
    Status status = cancellation == null ? fault : cancellation;
    if (retire(attempt, status.getCode())) {
      end(AttemptResult.local(status, lastFailure()));
    }
  }

  private synchronized void onAnswer(AttemptCall<Q, A> attempt) {
    if (live.contains(attempt)) {
      answered = true;
      commit(attempt);
    }
  }

  synchronized void endIfWaiting(Status status) {
    if (live.isEmpty()) {
      end(AttemptResult.local(status, lastFailure()));
    }
  }

  /** The caller is about to send a message that only one attempt can have. */
  synchronized void onUnrepeatable() {
    if (!live.isEmpty() && !call.awaitsConfig()) {
      commit(live.get(0));
    }
  }

  /**
   * The resolver has answered, so the first attempt may go on. If its options came from a config
   * that turns out to be the wrong one, another takes its place before it has sent a message.
   */
  synchronized void onConfig(RetryPlan.Carved<Q, A> carved, Executor executor) {
    if (call.awaitsConfig() && count == 1 && !live.isEmpty() && chosen == null) {
      if (schedule != null) {
        schedule.clear();
        schedule = null;
      }
      if (!carved.outgoing().equals(call.outgoing())) {
        abandon(live.get(0), REPLACED, Status.Code.CANCELLED);
        headers.inheritFromCaller();
      }
      call.adopt(carved);
      live = live.isEmpty() ? List.of(new AttemptCall<>(this, count, Charge.FIRST, null)) : live;
      follow(live.get(0));
      startTimers();
    }
    call.stopAwaitingConfig();
    live.forEach(attempt -> afterwards(() -> executor.execute(attempt.sender)));
  }

  // The steps of which events are made.

  synchronized void launch(int number, Charge charge, @Nullable Detour detour) {
    count = Math.max(count, number);
    AttemptCall<Q, A> attempt = new AttemptCall<>(this, number, charge, detour);
    live =
        live.isEmpty()
            ? List.of(attempt)
            : Stream.concat(live.stream(), Stream.of(attempt)).toList();
    follow(attempt);
    afterwards(attempt.sender);
  }

  synchronized void abandon(AttemptCall<Q, A> attempt, Status why, Status.Code code) {
    retire(attempt, code);
    attempt.sender.markCancelled(why);
    afterwards(attempt.sender::abandon);
  }

  synchronized void end(AttemptResult result) {
    over = true;
    if (schedule != null) {
      schedule.clear();
    }
    connectedAtEnd = !live.isEmpty() && live.get(0).watch.connected();
    abandonAllBut(null);
    call.replay.release();
    if (call.holdsChannel()) {
      afterwards(call::letGoOfChannel);
    }
    Watcher<Q, A> watching = watcher;
    if (watching != null) {
      afterwards(watching::stop);
    }
    Outgoing<Q, A> outgoing = call.outgoing();
    Status status = outgoing.hop().enforced() ? result.withHistory() : result.status();
    Metadata trailers = result.trailers();
    Runnable close = () -> delivery.close(status, trailers);
    // An attempt's ending comes on one of the call's callback threads; a local one may not.
    afterwards(result.attempt() == 0 ? () -> outgoing.post(close) : close);
  }

  /** Starts the watch that a call needs once it cannot leave its ending to an attempt. */
  synchronized void watchForEndings() {
    Watcher<Q, A> watching = watcher;
    if (watching == null) {
      watching = new Watcher<>(this);
      watcher = watching;
      afterwards(watching::start);
    } else {
      // The news may have come while the last attempt was still out, and been left to that.
      afterwards(watching::endIfStopped);
    }
  }

  void report(RetryDecision decision) {
    if (call.isReported()) {
      afterwards(Reports.decided(call.hop, decision));
    }
  }

  private synchronized void startTimers() {
    if (schedule == null && !live.isEmpty() && call.plan().timesAttempts()) {
      schedule().follow(live.get(0));
    }
  }

  private synchronized void follow(AttemptCall<Q, A> attempt) {
    if (schedule != null) {
      schedule.follow(attempt);
    }
    if (!call.awaitsConfig() && !(call.plan().rules().repeats() && call.replay.isRepeatable())) {
      commit(attempt);
    }
  }

  private void abandonAllBut(@Nullable AttemptCall<Q, A> kept) {
    List<AttemptCall<Q, A>> all = live;
    for (int i = 0; i < all.size(); i++) {
      if (!all.get(i).equals(kept)) {
        abandon(all.get(i), LOST, Status.Code.CANCELLED);
      }
    }
  }

  /** Takes an attempt out of the live ones, and reports it. Returns false if it was not one. */
  private boolean retire(AttemptCall<Q, A> attempt, Status.Code code) {
    boolean wasLive = remove(attempt);
    if (wasLive && call.isReported()) {
      boolean hedge = call.plan().rules().hedges() && attempt.number > 1;
      afterwards(Reports.ended(call.hop, attempt.number, attempt.start, hedge, code));
    }
    return wasLive;
  }

  private boolean remove(AttemptCall<Q, A> attempt) {
    if (!live.contains(attempt)) {
      return false;
    }
    live = live.size() == 1 ? List.of() : live.stream().filter(a -> !a.equals(attempt)).toList();
    return true;
  }

  private synchronized Schedule<Q, A> schedule() {
    if (schedule == null) {
      schedule = new Schedule<>(this, call.outgoing(), call.plan());
    }
    return schedule;
  }

  private synchronized @Nullable AttemptResult lastFailure() {
    return schedule == null ? null : schedule.lastFailure();
  }
}
