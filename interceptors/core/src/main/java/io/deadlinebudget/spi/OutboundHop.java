package io.deadlinebudget.spi;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.Request;
import io.deadlinebudget.internal.hop.Scopes;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.runtime.HandedOffContext;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A call to another service in a protocol other than gRPC. Policies and listeners know it as the
 * scope {@code protocol/host}.
 *
 * <p>The hop is <em>cut</em> when its time runs out or its caller leaves. Unlike a {@code
 * Budget.Scope}, it outlives a handler that returns in good time, since the response may be read
 * later; its deadline still holds. In observe-only mode it is never cut.
 *
 * <p>Any thread may call it. The monitor decides how the hop ends, and no callback runs under it.
 */
public final class OutboundHop {
  /** An application may call any host that its users name, and names become metric labels. */
  private static final int MOST_NAMES = 200;

  private static final Set<String> NAMES = ConcurrentHashMap.newKeySet();

  private final ActiveHop hop;
  private final Context context;

  /** Ends with the request. It differs from the hop's Context where that outlives a normal end. */
  private final Context requestContext;

  private final @Nullable ActiveHop parent;
  private final Context.CancellationListener listener = unused -> contextEnded();
  private final CompletableFuture<@Nullable Void> cut = new CompletableFuture<>();
  private final CompletableFuture<@Nullable Void> outlived = new CompletableFuture<>();

  private volatile Verdict.Stage stage = Verdict.Stage.NOT_STARTED;
  private volatile boolean handedOver;
  private volatile Runnable timeUp = this::expire;

  @GuardedBy("this")
  private boolean ended;

  @GuardedBy("this")
  private @Nullable StatusRuntimeException failure;

  @GuardedBy("this")
  private @Nullable Future<?> timer;

  private OutboundHop(Inheritance from, String name) {
    this.hop = Scopes.call(from, name);
    this.context = from.context();
    this.requestContext =
        Objects.requireNonNullElse(HandedOffContext.requestOf(context), Context.ROOT);
    this.parent = from.parent();
  }

  /**
   * Starts a hop under {@code context}, or returns null if that has no budget. A hop that should
   * not be sent has a {@link #failure} from the start. After 200 hosts, any other that no policy
   * names is called {@code other}.
   */
  public static @Nullable OutboundHop start(Context context, String protocol, String host) {
    if (ActiveHop.of(context) == null && Nanos.deadlineOf(context) == null) {
      return null;
    }
    Inheritance from = Scopes.under(context);
    String name = protocol + "/" + host;
    if (NAMES.size() < MOST_NAMES) {
      NAMES.add(name);
    } else if (!NAMES.contains(name)
        && !from.settings().policy().hops(Section.SCOPES).containsKey(name)) {
      name = protocol + "/" + Attribute.OTHER;
    }
    OutboundHop started = new OutboundHop(from, name);
    started.watch();
    return started;
  }

  private void watch() {
    hop.reportStart();
    Verdict refusal = hop.refusal();
    if (refusal != null && hop.carriesOut(refusal)) {
      cut(refusal);
      return;
    }
    requestContext.addListener(listener, Runnable::run);
    context.addListener(listener, Runnable::run);
    synchronized (this) {
      if (!ended && hop.enforced() && hop.deadline() != null) {
        long left = Nanos.until(hop.deadline());
        timer = hop.owner().threads().scheduler().schedule(() -> timeUp.run(), left, NANOSECONDS);
      }
    }
  }

  /** Returns the time until the hop is cut. Empty if it has no limit, or is only observed. */
  public Optional<Duration> timeout() {
    return hop.enforced() ? Nanos.toOptional(Nanos.until(hop.deadline())) : Optional.empty();
  }

  /** Returns the headers that pass the request on: its priority and cohort, and who calls. */
  public Metadata headers() {
    Metadata headers = new Metadata();
    if (parent != null) {
      PriorityHeaders.write(headers, hop.service(), hop.priorityIfAny(), request().cohort());
      if (request().retried() && hop.enforced()) {
        RetryHeaders.markRetried(headers);
      }
    }
    return headers;
  }

  /** Notes how far the call has come, for its verdict. */
  public void reached(Verdict.Stage stage) {
    this.stage = stage;
  }

  /** Runs {@code abort} once the hop is cut: at once if it has been, or else on a spare thread. */
  public void onCut(Runnable abort) {
    var unused = cut.thenRun(abort);
  }

  /**
   * Notes that the application holds the response and has yet to read its body, so that closing the
   * enclosing scope does not cut it.
   *
   * @param ifOutlived runs if the handler or scope then finishes first. It must not block
   */
  public void handOver(Runnable ifOutlived) {
    var unused = outlived.thenRun(ifOutlived);
    handedOver = true;
    if (context.isCancelled() || requestContext.isCancelled()) {
      contextEnded();
    }
  }

  /** Returns why the hop was cut, if it was: DEADLINE_EXCEEDED with a verdict, or CANCELLED. */
  public synchronized @Nullable StatusRuntimeException failure() {
    return failure;
  }

  /**
   * Runs {@code handler} in place of {@link #expire} when the time is up, for a client that needs a
   * moment to learn how far it has come. The handler must not block, and must soon expire the hop.
   */
  public void onTimeUp(Runnable handler) {
    timeUp = handler;
  }

  /** Cuts the hop as out of time, unless it is only observed. */
  public void expire() {
    if (hop.enforced()) {
      cut(hop.expired(stage));
    }
  }

  /**
   * Reports that the call has ended by itself, unless it has ended before.
   *
   * @param trailers what the peer said of a failure, such as its verdict
   */
  public void end(Status.Code code, Metadata trailers) {
    if (settle(null)) {
      Verdict verdict = Verdict.from(trailers).orElse(null);
      if (verdict != null && hop.enforced()) {
        request()
            .record(code.toStatus().withDescription(verdict.toString()), trailers, verdict, false);
      }
      if (!hop.enforced() && hop.remaining() <= 0) {
        hop.carriesOut(hop.expired(stage)); // The report then says what would have cut it.
      }
      hop.reportEnd(code, verdict, 0, 0);
    }
  }

  private void contextEnded() {
    if (!context.isCancelled() && requestContext.cancellationCause() != null) {
      return; // The request has failed, and the hop's Context is about to hear of it.
    }
    // Closing a scope is how a handler stops the calls in it. Returning from a handler is not.
    boolean outlives =
        parent != null
            && parent.finishedIn(context)
            && (handedOver || parent.kind() != Hop.Kind.SCOPE);
    if (hop.enforced() && context.isCancelled() && !outlives) {
      if (ranOutOfTime()) {
        timeUp.run();
      } else {
        cut(null);
      }
    } else if (handedOver && timeout().isPresent()) {
      outlived.complete(null);
    } else if (handedOver) {
      // No timer would end the hop if the body were never read.
      end(Status.Code.OK, new Metadata());
    }
  }

  private boolean ranOutOfTime() {
    return Cancellations.statusOf(context).getCode() == Status.Code.DEADLINE_EXCEEDED
        || Nanos.until(hop.deadline()) <= 0;
  }

  /** With no verdict, it is the caller that has left. */
  private void cut(@Nullable Verdict verdict) {
    StatusRuntimeException reason =
        verdict != null
            ? verdict.asException()
            : Status.CANCELLED
                .withDescription("the caller has left, or the scope has been closed")
                .withCause(context.cancellationCause())
                .asRuntimeException();
    if (settle(reason)) {
      if (verdict != null) {
        Metadata trailers = Objects.requireNonNull(reason.getTrailers());
        request().record(reason.getStatus(), trailers, verdict, false);
      }
      hop.reportEnd(reason.getStatus().getCode(), verdict, 0, 0);
      // An abort runs the application's callbacks, and this may be a transport's thread.
      hop.owner().threads().executeWithin(0, () -> cut.complete(null));
    }
  }

  /**
   * Returns whether this is the hop's first end, and if so lets go of the Context and the timer.
   */
  private boolean settle(@Nullable StatusRuntimeException reason) {
    synchronized (this) {
      if (ended) {
        return false;
      }
      ended = true;
      failure = reason;
      if (timer != null) {
        timer.cancel(false);
      }
    }
    context.removeListener(listener);
    requestContext.removeListener(listener);
    return true;
  }

  private Request request() {
    return Objects.requireNonNull(hop.request());
  }
}
