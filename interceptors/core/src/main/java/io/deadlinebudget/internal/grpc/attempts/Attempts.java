package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Decider;
import io.deadlinebudget.internal.retry.Decider.Decision;
import io.deadlinebudget.internal.retry.Decider.Next;
import io.deadlinebudget.internal.retry.Rules;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The state machine of a retried or hedged call. The call has live attempts, or none while it waits
 * for the next; it commits by choosing one and abandoning the rest; and it ends once. It has one
 * timer at most: a backoff, a hedging delay, a per-attempt timeout or a backstop.
 *
 * <p>Any thread may call it. Each event changes the state under the monitor, in {@link #change},
 * and what must follow runs after that, as {@link Effects}.
 */
final class Attempts<Q, A> implements AttemptCall.Owner<Q, A>, Context.CancellationListener {
  private static final Status LOST = Status.CANCELLED.withDescription("another attempt was chosen");
  private static final Status LATE = Status.CANCELLED.withDescription("the attempt timed out");

  private static final long BACKSTOP_SLACK = TimeUnit.MILLISECONDS.toNanos(100);

  private final Outgoing<Q, A> outgoing;
  private final Rules rules;

  private final Decider decider;
  private final Replay<Q> replay;
  private final AttemptFactory<Q, A> factory;
  private final Delivery<A> delivery;
  private final Alarm alarm;

  private volatile List<AttemptCall<Q, A>> live = List.of();
  private volatile @Nullable AttemptCall<Q, A> chosen;
  private volatile boolean over;
  private volatile boolean answered;
  private int count;
  private boolean bufferFull;
  private boolean cancelled;
  private boolean gaveUp;
  private boolean watchesContext;
  private @Nullable AttemptResult lastFailure;

  Attempts(
      Outgoing<Q, A> outgoing,
      Decider decider,
      Rules rules,
      Replay<Q> replay,
      AttemptFactory<Q, A> factory,
      Delivery<A> delivery) {
    this.outgoing = outgoing;
    this.rules = rules;

    this.decider = decider;
    this.replay = replay;
    this.factory = factory;
    this.delivery = delivery;
    this.alarm = new Alarm(outgoing, this::change);
  }

  List<AttemptCall<Q, A>> live() {
    return live;
  }

  @Nullable AttemptCall<Q, A> chosen() {
    return chosen;
  }

  boolean isOver() {
    return over;
  }

  synchronized int count() {
    return count;
  }

  synchronized boolean gaveUp() {
    return gaveUp;
  }

  void start() {
    change(this::launch);
  }

  /** Commits to the oldest attempt or, in a backoff, to the next one. */
  void bufferFull() {
    change(
        then -> {
          bufferFull = true;
          if (!live.isEmpty()) {
            commit(live.get(0), then);
          }
        });
  }

  /** An attempt that is out closes by itself, on the thread on which gRPC would close it. */
  void cancel(Status status) {
    change(
        then -> {
          cancelled = true;
          if (live.isEmpty()) {
            end(AttemptResult.local(status, lastFailure), then);
          } else {
            AttemptCall<Q, A> attempt = live.get(0);
            commit(attempt, then);
            attempt.markCancelled(status);
            then.add(attempt::pump);
          }
        });
  }

  /** Attempts watch the Context themselves; this is for the waits between them. */
  @Override
  public void cancelled(Context context) {
    change(
        then -> {
          if (live.isEmpty()) {
            end(AttemptResult.local(Cancellations.statusOf(context), lastFailure), then);
          }
        });
  }

  @Override
  public void onHeaders(AttemptCall<Q, A> attempt, Metadata headers) {
    if (answeredBy(attempt)) {
      delivery.headers(headers);
    }
  }

  @Override
  public void onMessage(AttemptCall<Q, A> attempt, A message) {
    if (answeredBy(attempt)) {
      delivery.message(message);
    }
  }

  @Override
  public void onReady(AttemptCall<Q, A> attempt, boolean elsewhere) {
    if (live.contains(attempt)) {
      if (elsewhere) {
        outgoing.post(delivery::ready);
      } else {
        delivery.ready();
      }
    }
  }

  @Override
  public void onClose(AttemptCall<Q, A> attempt, Status status, Metadata trailers) {
    double random = status.isOk() ? 0 : outgoing.service().random().getAsDouble();
    change(
        then -> {
          if (!retire(attempt, status.getCode(), then)) {
            return;
          }
          if (status.isOk() && outgoing.method().getType() == MethodDescriptor.MethodType.UNARY) {
            long now = outgoing.service().now();
            decider.succeeded(now - attempt.start, now);
          }
          AttemptResult ending =
              new AttemptResult(attempt.number, status, trailers, false, lastFailure);
          if (status.isOk() || cancelled || outgoing.context().isCancelled()) {
            end(ending, then);
          } else {
            failed(ending, random, then);
          }
          if (over) {
            chosen = attempt;
          }
        });
  }

  @Override
  public void onBroken(AttemptCall<Q, A> attempt, Status status) {
    change(
        then -> {
          if (retire(attempt, status.getCode(), then)) {
            end(AttemptResult.local(status, lastFailure), then);
          }
        });
  }

  private boolean answeredBy(AttemptCall<Q, A> attempt) {
    if (!answered) {
      change(
          then -> {
            if (live.contains(attempt)) {
              answered = true;
              commit(attempt, then);
            }
          });
    }
    return attempt.equals(chosen) && !over;
  }

  private void launch(Effects then) {
    long timeout = decider.attemptTimeout();
    AttemptCall<Q, A> attempt =
        factory.make(++count, this, rules.hedges() || timeout != Nanos.NONE);
    live = live.isEmpty() ? List.of(attempt) : with(attempt);
    then.add(attempt::pump);
    if (bufferFull) {
      commit(attempt, then);
    } else if (rules.hedges() && count < rules.maxAttempts()) {
      alarm.set(rules.hedgingDelay(), this::due);
    } else if (timeout != Nanos.NONE && timeout < outgoing.untilDeadline()) {
      alarm.set(timeout, later -> timedOut(attempt, later));
    }
  }

  private void timedOut(AttemptCall<Q, A> attempt, Effects then) {
    abandon(attempt, LATE, Status.Code.DEADLINE_EXCEEDED, then);
    AttemptResult ending =
        AttemptResult.timeout(attempt, outgoing.hop(), rules.attemptTimeout(), lastFailure);
    failed(ending, outgoing.service().random().getAsDouble(), then);
  }

  private void failed(AttemptResult ending, double random, Effects then) {
    lastFailure = ending;
    Decision decision = decider.afterFailure(ending.asFailure(), situation(), random);
    // A hedge that may go is reported when it is paid for.
    if (!rules.hedges() || decision.next() != Next.ATTEMPT) {
      then.report(decision);
    }
    if (decision.next() == Next.ATTEMPT) {
      alarm.set(decision.delayNanos(), this::due);
      watchContext(then);
    } else if (decision.next() == Next.END || live.isEmpty()) {
      gaveUp = decider.gaveUp();
      end(ending, then);
    } else {
      alarm.clear();
    }
  }

  private void due(Effects then) {
    Decision decision = decider.whenDue(situation());
    if (rules.hedges() || !decision.allowed()) {
      then.report(decision);
    }
    if (decision.next() == Next.ATTEMPT) {
      launch(then);
    } else if (live.isEmpty() && lastFailure != null) {
      gaveUp = decider.gaveUp();
      end(lastFailure, then);
    }
  }

  private void commit(AttemptCall<Q, A> attempt, Effects then) {
    alarm.clear();
    for (AttemptCall<Q, A> other : live) {
      if (!other.equals(attempt)) {
        abandon(other, LOST, Status.Code.CANCELLED, then);
      }
    }
    attempt.markAlone();
    replay.release();
    chosen = attempt;
  }

  private void end(AttemptResult ending, Effects then) {
    over = true;
    alarm.clear();
    for (AttemptCall<Q, A> other : live) {
      abandon(other, LOST, Status.Code.CANCELLED, then);
    }
    replay.release();
    if (watchesContext) {
      then.add(() -> outgoing.context().removeListener(this));
    }
    Status status = outgoing.hop().enforced() ? ending.withHistory() : ending.status();
    Runnable close = () -> delivery.close(status, ending.trailers());
    // An attempt's ending comes on one of the call's callback threads; a local one may not.
    then.add(ending.attempt() == 0 ? () -> outgoing.post(close) : close);
  }

  private void abandon(AttemptCall<Q, A> attempt, Status why, Status.Code code, Effects then) {
    retire(attempt, code, then);
    attempt.markCancelled(why);
    then.add(attempt::abandon);
  }

  /** Takes an attempt out of the live ones. Returns false if it was not among them. */
  private boolean retire(AttemptCall<Q, A> attempt, Status.Code code, Effects then) {
    if (!live.contains(attempt)) {
      return false;
    }
    live = live.size() == 1 ? List.of() : live.stream().filter(a -> !a.equals(attempt)).toList();
    then.report(attempt, rules.hedges(), code);
    return true;
  }

  private List<AttemptCall<Q, A>> with(AttemptCall<Q, A> attempt) {
    List<AttemptCall<Q, A>> more = new ArrayList<>(live);
    more.add(attempt);
    return more;
  }

  private Decider.Situation situation() {
    return new Decider.Situation(
        count,
        chosen != null,
        factory.retriedElsewhere(),
        outgoing.untilDeadline(),
        outgoing.service().now());
  }

  private void watchContext(Effects then) {
    if (!watchesContext) {
      watchesContext = true;
      then.add(
          () -> {
            outgoing.context().addListener(this, Runnable::run);
            if (over) {
              outgoing.context().removeListener(this);
            }
          });
    }
  }

  /**
   * gRPC closes an attempt on the channel's executor, which its owner may have stopped if the
   * channel terminated during a backoff. So until a later attempt answers, the deadline does not
   * depend on it.
   */
  private void keepBackstop() {
    if (count > 1
        && !over
        && !answered
        && !alarm.isSet()
        && outgoing.options().getExecutor() == null) {
      long left = outgoing.untilDeadline();
      if (left != Nanos.NONE) {
        alarm.set(
            left + BACKSTOP_SLACK,
            then -> end(AttemptResult.local(Status.DEADLINE_EXCEEDED, lastFailure), then));
      }
    }
  }

  private void change(Consumer<Effects> event) {
    Effects then = new Effects(outgoing);
    synchronized (this) {
      if (!over) {
        event.accept(then);
        keepBackstop();
      }
    }
    then.run();
  }
}
