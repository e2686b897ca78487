package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.retry.Decision;
import io.deadlinebudget.internal.retry.Tokens;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Makes gRPC's own retries of one call draw on the retry budget. No interceptor sees their policy,
 * but gRPC obeys a pushback. So while the budget is spent, this adds one to a failure's trailers
 * before gRPC reads them, and takes it out again before the caller does.
 *
 * <p>gRPC's threads call it, one after another for retries. Hedges may overlap, which can only blur
 * what is reported.
 */
final class NativeRetries {
  private static final Metadata.Key<String> PUSHBACK =
      Metadata.Key.of("grpc-retry-pushback-ms", Metadata.ASCII_STRING_MARSHALLER);
  private static final String STOP = "-1";

  private final Outgoing<?, ?> outgoing;
  private final Tokens tokens;
  private final Set<Status.Code> retriedCodes;
  private final AtomicInteger attempts = new AtomicInteger(1);
  private volatile @Nullable Charge paidFor;
  private volatile @Nullable Reason stoppedFor;
  private volatile boolean gaveUp;

  private NativeRetries(Outgoing<?, ?> outgoing, Tokens tokens, Set<Status.Code> retriedCodes) {
    this.outgoing = outgoing;
    this.tokens = tokens;
    this.retriedCodes = retriedCodes;
  }

  /** Returns null if the channel's own retries are not limited. */
  static @Nullable NativeRetries of(Outgoing<?, ?> outgoing, ChannelResources channel) {
    Set<Status.Code> codes = channel.nativeCodes();
    return codes == null ? null : new NativeRetries(outgoing, channel.tokens(), codes);
  }

  int attempts() {
    return attempts.get();
  }

  boolean gaveUp() {
    return gaveUp;
  }

  Charge charge(Charge otherwise) {
    return Objects.requireNonNullElse(paidFor, otherwise);
  }

  /** Pays for a retry after {@code failure}, or for a timed hedge if that is null. */
  void onRetry(Status.@Nullable Code failure, boolean lastWasSent) {
    boolean enforced = outgoing.hop().enforced();
    Reason reason = enforced || !lastWasSent ? Reason.ALLOWED : check();
    if (failure != null) {
      retriedCodes.add(failure);
    }
    if (reason == Reason.ALLOWED && lastWasSent) {
      Charge charge = failure == null ? Charge.DUPLICATE : Charge.RETRY;
      tokens.overdraw(charge, outgoing.service().now());
      paidFor = charge;
    }
    report(reason, attempts.incrementAndGet(), failure == null);
  }

  /** Takes trailers that came with no headers before them. Their status is not yet known. */
  void onEarlyTrailers(Metadata trailers) {
    if (outgoing.hop().enforced()
        && !retriedCodes.isEmpty()
        && RetryHeaders.pushback(trailers) != RetryHeaders.STOP) {
      Reason reason = check();
      if (reason != Reason.ALLOWED) {
        stoppedFor = reason;
        trailers.put(PUSHBACK, STOP);
      }
    }
  }

  void onClose(Status status, Metadata trailers) {
    Reason stopped = stoppedFor;
    if (stopped != null) {
      trailers.remove(PUSHBACK, STOP);
    }
    Status.Code code = status.getCode();
    if (retriedCodes.contains(code)) {
      gaveUp =
          outgoing.hop().enforced()
              && (stopped == null ? attempts() > 1 : stopped == Reason.RETRY_BUDGET);
      if (stopped != null) {
        report(stopped, attempts() + 1, false);
      }
    } else if (paidFor != null && Tokens.isApplicationError(code)) {
      tokens.earnOnAnswer(paidFor, outgoing.service().now());
    }
  }

  private Reason check() {
    if (outgoing.servesRetry()) {
      return Reason.ALREADY_RETRIED;
    }
    boolean covered = tokens.canPay(Charge.RETRY, outgoing.service().now());
    return covered ? Reason.ALLOWED : Reason.RETRY_BUDGET;
  }

  private void report(Reason reason, int attempt, boolean hedge) {
    Decision.Next next = reason == Reason.ALLOWED ? Decision.Next.ATTEMPT : Decision.Next.END;
    Reports.decided(outgoing.hop(), new Decision(reason, next, 0, attempt, hedge)).run();
  }
}
