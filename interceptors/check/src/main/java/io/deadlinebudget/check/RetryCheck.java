package io.deadlinebudget.check;

import static io.deadlinebudget.check.Finding.Kind.ATTEMPT_CANNOT_FIT;
import static io.deadlinebudget.check.Finding.Kind.BACKOFF_CANNOT_FIT;
import static io.deadlinebudget.check.Finding.Severity.ERROR;
import static io.deadlinebudget.check.Finding.Severity.WARNING;

import io.deadlinebudget.check.Finding.Severity;
import io.deadlinebudget.config.HedgingPolicy;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Checks that a call's attempts fit the time that it is granted. It is an error if a retry policy
 * gets no second attempt, and a warning if only later attempts, or hedges, are lost.
 */
record RetryCheck(Call call, Duration granted, Findings findings) {
  /** Stands for an attempt that fails at once, since a plan has no steps of zero length. */
  private static final Duration INSTANT = Duration.ofNanos(1);

  /** Later attempts are not looked at: a loss that late does not matter. */
  private static final int MOST_ATTEMPTS = 100;

  void run() {
    call.hedges().ifPresent(this::checkHedges);
    if (call.retries().isPresent() && backoffsFit()) {
      checkAttemptTimeout();
    }
  }

  private void checkHedges(HedgingPolicy hedging) {
    laterAttempts()
        .filter(attempt -> !canStartAt(hedging.hedgingDelay().multipliedBy(attempt - 1)))
        .findFirst()
        .ifPresent(
            attempt ->
                findings.add(
                    WARNING,
                    BACKOFF_CANNOT_FIT,
                    call.inConfig("hedgingPolicy.hedgingDelay"),
                    call.toString(),
                    "%s has %s, so with a hedging delay of %s attempt %s comes too late; shorten"
                        + " the delay or lower maxAttempts",
                    granted,
                    Setting.min(hedging.hedgingDelay(), Setting.UNLIMITED),
                    attempt));
  }

  private boolean backoffsFit() {
    OptionalInt lost = firstThatCannotStart(INSTANT);
    lost.ifPresent(
        attempt ->
            findings.add(
                severity(attempt),
                BACKOFF_CANNOT_FIT,
                call.inConfig("retryPolicy.initialBackoff"),
                call.toString(),
                "%s has %s, and up to %s of backoff leaves too little for attempt %s, even if those"
                    + " before it fail at once; shorten the backoff or lower maxAttempts",
                granted,
                startOf(attempt, INSTANT),
                attempt));
    return lost.orElse(0) != 2;
  }

  private void checkAttemptTimeout() {
    Setting timeout = call.attemptTimeout();
    if (timeout.time().equals(Setting.UNLIMITED)) {
      return;
    }
    OptionalInt lost = firstThatCannotStart(timeout.time());
    Duration all = call.timeFor(call.maxAttempts(), timeout.time());
    if (lost.isPresent() || all.compareTo(granted) > 0) {
      findings.add(
          severity(lost.orElse(0)),
          ATTEMPT_CANNOT_FIT,
          timeout.place(),
          call.toString(),
          "%s has %s, but %s attempts of %s can take %s with their backoffs, so %s; shorten this"
              + " timeout, lower maxAttempts or give the call more time",
          granted,
          call.maxAttempts(),
          timeout.time(),
          all,
          lost.isPresent()
              ? "attempt " + lost.getAsInt() + " cannot start"
              : "the last is cut short");
    }
  }

  private OptionalInt firstThatCannotStart(Duration each) {
    return laterAttempts().filter(attempt -> !canStartAt(startOf(attempt, each))).findFirst();
  }

  private IntStream laterAttempts() {
    return IntStream.rangeClosed(2, Math.min(call.maxAttempts(), MOST_ATTEMPTS));
  }

  private Duration startOf(int attempt, Duration each) {
    return call.timeFor(attempt, each).minus(each);
  }

  private boolean canStartAt(Duration start) {
    return start.compareTo(granted) < 0 && !call.minimum().isAbove(granted.minus(start));
  }

  private static Severity severity(int firstLostAttempt) {
    return firstLostAttempt == 2 ? ERROR : WARNING;
  }
}
