package io.deadlinebudget.internal.client;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.Allowance;
import io.deadlinebudget.internal.Outgoing;
import io.deadlinebudget.internal.Request;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Explains how an outbound call ended, to the listeners and to the inbound call that made it. */
final class Endings {
  /** What grpc-java's descriptions say of a call that never got a transport, by release. */
  private static final List<String> UNCONNECTED =
      List.of("waiting_for_connection", "was_still_waiting", "waiting for name resolution");

  private Endings() {}

  /** Returns the verdict on a DEADLINE_EXCEEDED that came without one. */
  static Verdict ownVerdict(Outgoing<?, ?> outgoing, Status status, boolean answered) {
    if (outgoing.untilDeadline() > 0) {
      return outgoing.allowance().expired(Verdict.Stage.REPORTED);
    }
    String text = String.valueOf(status.getDescription());
    boolean unconnected =
        !answered && !text.contains("remote_addr") && UNCONNECTED.stream().anyMatch(text::contains);
    return outgoing
        .allowance()
        .expired(unconnected ? Verdict.Stage.CONNECTING : Verdict.Stage.WAITING);
  }

  /** Returns the verdict that would have ended a call that is only observed, if any. */
  static @Nullable Verdict wouldEnd(Outgoing<?, ?> outgoing) {
    Allowance allowance = outgoing.allowance();
    if (allowance.budget() <= 0 || allowance.budget() < outgoing.minimum()) {
      Limit limit = allowance.budget() <= 0 ? allowance.limit() : Limit.MINIMUM;
      return allowance.verdict(limit, Verdict.Stage.NOT_STARTED);
    }
    return allowance.remaining() < 0 ? allowance.expired(Verdict.Stage.WAITING) : null;
  }

  /** Records an ending, just before the caller gets this very status and trailers. */
  static void record(
      Outgoing<?, ?> outgoing,
      Status status,
      Metadata trailers,
      @Nullable Verdict verdict,
      int attempts,
      boolean gaveUp) {
    Request request = outgoing.request();
    if (request != null && !status.isOk()) {
      request.record(status, trailers, outgoing.allowance().enforced() ? verdict : null, gaveUp);
    }
    Hop hop = outgoing.hop();
    if (hop != null) {
      long spent = outgoing.allowance().spent();
      outgoing.service().events().ended(hop, status.getCode(), spent, 0, attempts, verdict);
    }
  }
}
