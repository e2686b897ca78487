package io.deadlinebudget.internal.grpc.attempts;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.retry.Decider;
import io.deadlinebudget.internal.retry.Decision;
import io.deadlinebudget.internal.retry.Decision.Next;
import io.deadlinebudget.internal.retry.Failure;
import io.deadlinebudget.internal.retry.Rules;
import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Status;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Starts a call's further attempts, and gives up late ones, as the {@link Decider} says. It has one
 * timer at most: a backoff, a hedging delay, an attempt's timeout, the limit on its wait for a
 * connection, or a backstop. A call that needs no timer and never fails has no schedule.
 *
 * <p>Its call's lock guards it.
 */
final class Schedule<Q, A> {
  private static final Status LATE = Status.CANCELLED.withDescription("the attempt timed out");
  private static final long BACKSTOP_SLACK = TimeUnit.MILLISECONDS.toNanos(100);

  private final Attempts<Q, A> call;
  private final Outgoing<Q, A> outgoing;
  private final ActiveHop hop;
  private final RetryPlan plan;
  private final Rules rules;
  private final Decider decider;

  private @Nullable Future<?> timer;

  /** Counts the timers, so that one that fires as it is cleared does nothing. */
  private int timers;

  /** The attempt that was last launched, committed to, or seen to fail. */
  private @Nullable AttemptCall<Q, A> latest;

  /** Whether that attempt's progress sets the timer, rather than its failure. */
  private boolean timed;

  private @Nullable AttemptResult lastFailure;
  private boolean loadedBackend;
  private boolean retriedByChannel;
  private boolean gaveUp;

  /** Whether the listeners have heard that the next attempt is allowed. */
  private boolean announced;

  Schedule(Attempts<Q, A> call, Outgoing<Q, A> outgoing, RetryPlan plan) {
    this.call = call;
    this.outgoing = outgoing;
    this.hop = outgoing.hop();
    this.plan = plan;
    this.rules = plan.rules();
    this.decider =
        new Decider(
            rules,
            plan.channel().tokens(),
            plan.throttle(),
            hop.granted(),
            hop.minimum(),
            hop.enforced());
  }

  @Nullable AttemptResult lastFailure() {
    return lastFailure;
  }

  boolean gaveUp() {
    return gaveUp;
  }

  /**
   * Sets the timer by an attempt that has just been launched, or that the call has committed to.
   */
  void follow(AttemptCall<Q, A> attempt) {
    latest = attempt;
    timed = true;
    onConnectionChange(attempt);
  }

  /**
   * An attempt's timeout and the next hedge count from when it has a connection. Until then another
   * attempt would only wait beside it.
   */
  void onConnectionChange(AttemptCall<Q, A> attempt) {
    if (!timed || !attempt.equals(latest)) {
      return;
    }
    clear();
    if (attempt.watch.isConnecting()) {
      setLimit(plan.channel().connectTimeout(), () -> neverConnected(attempt));
    } else if (call.chosen() == null && !rules.hedges()) {
      setLimit(rules.attemptTimeout(), () -> timedOut(attempt));
    } else if (call.chosen() == null && call.count() < rules.maxAttempts()) {
      set(rules.hedgingDelay(), this::due);
    }
  }

  /** Decides what follows an attempt that has failed and is no longer live. */
  void failed(AttemptCall<Q, A> attempt, AttemptResult result) {
    lastFailure = result;
    loadedBackend |= result.kind() != Failure.Kind.NEVER_SENT;
    retriedByChannel |= attempt.watch.retriedByChannel();
    if (call.live().stream().anyMatch(other -> other.watch.hasHeaders())) {
      // That attempt has won, though its callback is still waiting for the executor.
      return;
    }
    latest = attempt;
    timed = false;
    Failure failure = result.asFailure(attempt, hop.enforced());
    Decision decision =
        decider.afterFailure(failure, situation(), hop.owner().random().getAsDouble());
    boolean goesOn = decision.next() == Next.ATTEMPT || decision.next() == Next.POSTPONE;
    // A hedge that may go, or a postponed retry, is reported once it is paid for or refused.
    announced = decision.next() == Next.ATTEMPT && !rules.hedges();
    if (announced || !goesOn) {
      call.report(decision);
    }
    if (goesOn) {
      set(decision.delayNanos(), this::due);
      call.watchForEndings();
    } else if (decision.next() == Next.END || call.live().isEmpty()) {
      gaveUp = decider.giveUp() || attempt.watch.gaveUp();
      boolean bufferFull = decision.reason() == Reason.COMMITTED && !call.isAnswered();
      call.end(bufferFull && hop.enforced() ? result.withFullBuffer() : result);
    } else {
      clear();
    }
  }

  /**
   * gRPC closes an attempt on the channel's executor, which its owner may have stopped if the
   * channel terminated during a backoff. So until a later attempt answers, the deadline does not
   * depend on it.
   */
  void keepBackstop() {
    if (timer == null
        && call.count() > 1
        && !call.isAnswered()
        && outgoing.options().getExecutor() == null) {
      long left = outgoing.untilDeadline();
      if (left != Nanos.NONE) {
        set(
            left + BACKSTOP_SLACK,
            () -> call.end(AttemptResult.local(Status.DEADLINE_EXCEEDED, lastFailure)));
      }
    }
  }

  void clear() {
    if (timer != null) {
      timer.cancel(false);
      timer = null;
      timers++;
    }
  }

  private void due() {
    if (call.live().stream().anyMatch(attempt -> attempt.watch.heardBack())) {
      // The executor is behind. The answer or failure that waits for it decides what follows.
      return;
    }
    Charge charge = decider.charge();
    Decision decision = decider.whenDue(situation(), hop.owner().random().getAsDouble());
    if (decision.next() == Next.POSTPONE) {
      set(decision.delayNanos(), this::due);
      return;
    }
    if (!announced || !decision.allowed()) {
      call.report(decision);
    }
    if (decision.next() == Next.ATTEMPT) {
      Detour detour = latest == null ? null : latest.detourForNext();
      // An observed call's attempt that the library would have refused must earn nothing.
      call.launch(decision.attempt(), decision.allowed() ? charge : Charge.DUPLICATE, detour);
    } else if (call.live().isEmpty() && lastFailure != null) {
      gaveUp = decider.giveUp();
      call.end(lastFailure);
    }
  }

  private void timedOut(AttemptCall<Q, A> attempt) {
    if (!attempt.watch.heardBack()) {
      failed(attempt, giveUp(attempt, rules.attemptTimeout(), Verdict.Stage.WAITING));
    }
  }

  private void neverConnected(AttemptCall<Q, A> attempt) {
    lastFailure = giveUp(attempt, plan.channel().connectTimeout(), Verdict.Stage.CONNECTING);
    if (call.live().isEmpty()) {
      call.end(lastFailure);
    }
  }

  private AttemptResult giveUp(AttemptCall<Q, A> attempt, long timeout, Verdict.Stage stage) {
    call.abandon(attempt, LATE, Status.Code.DEADLINE_EXCEEDED);
    return AttemptResult.timeout(attempt, hop, timeout, stage, lastFailure);
  }

  private Decider.Situation situation() {
    long now = hop.owner().now();
    return new Decider.Situation(
        call.count(),
        call.chosen() != null,
        !call.live().isEmpty(),
        (outgoing.servesRetry() && (loadedBackend || !call.live().isEmpty()))
            || retriedByChannel
            || call.live().stream().anyMatch(attempt -> attempt.watch.retriedByChannel()),
        outgoing.untilDeadline(),
        plan.latencies().quantile(0, now),
        now);
  }

  private void setLimit(long limit, Runnable event) {
    if (hop.enforced() && limit < outgoing.untilDeadline()) {
      set(limit, event);
    }
  }

  /**
   * The event runs where the call's callbacks do, since it may start an attempt or end the call.
   */
  private void set(long delay, Runnable event) {
    clear();
    int mine = timers;
    Runnable unlessCleared =
        () -> {
          if (timers == mine) {
            clear();
            event.run();
          }
        };
    RetryingCall<Q, A> caller = call.call;
    Runnable onExecutor =
        () -> {
          caller.stopAwaitingExecutor();
          call.change(unlessCleared);
        };
    Runnable fire =
        () -> {
          caller.awaitExecutor();
          outgoing.post(onExecutor);
        };
    timer = hop.owner().threads().scheduler().schedule(fire, delay, NANOSECONDS);
  }
}
