package io.deadlinebudget.internal.grpc.admission;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.internal.admission.Ticket;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.settings.AdmissionRule;
import io.deadlinebudget.policy.Priority;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A request to a route, as the limiter that gRPC's calls go through sees it. Any thread may call it
 * once {@link #start} has returned, and decisions come from any thread.
 */
public final class RouteTicket extends Ticket {
  private final Dispatcher dispatcher;
  private final ActiveHop hop;
  private final boolean countsStreams;
  private final Consumer<Decision> onDecision;

  /** Whether the limiter knows of the request, and has not been told of its end. */
  private final AtomicBoolean counted = new AtomicBoolean();

  private RouteTicket(
      AdmissionGate.Lane lane,
      ActiveHop hop,
      boolean countsStreams,
      Consumer<Decision> onDecision) {
    super(lane.load(), lane.shared(), hop.startNanos(), hop.granted(), true);
    this.dispatcher = lane.dispatcher();
    this.hop = hop;
    this.countsStreams = countsStreams;
    this.onDecision = onDecision;
  }

  /** Returns the ticket of a request, or null if its route has no admission. */
  public static @Nullable RouteTicket of(
      AdmissionGate gate, ActiveHop hop, Consumer<Decision> onDecision) {
    // A route has slashes too, but belongs to no gRPC service.
    AdmissionRule rule = hop.settings().admission().find(hop.method(), null).orElse(null);
    if (rule == null || rule.admission().isNone()) {
      return null;
    }
    // Whoever limits a route of downloads by its name means the downloads.
    boolean countsStreams = rule.admission().admitsStreams() || rule.name().equals(hop.method());
    return new RouteTicket(gate.laneOf(hop.method(), rule), hop, countsStreams, onDecision);
  }

  /** Asks for a permit. A request that is only observed hears at once what would have happened. */
  public void start() {
    counted.set(true);
    long now = hop.owner().now();
    Decision decision;
    if (hop.enforced()) {
      decision = dispatcher.limiter.tryAdmit(this, now) ? Decision.RUN : dispatcher.arrive(this);
    } else {
      decision = dispatcher.limiter.observe(this, now) ? Decision.SHED : Decision.RUN;
    }
    if (decision != null) {
      carryOut(decision);
    }
  }

  /** Returns whether the request keeps its permit for as long as its response lasts. */
  public boolean countsStreams() {
    return countsStreams;
  }

  /** The request has run out of time, whether or not its work goes on. */
  public void missed() {
    if (counted.get()) {
      dispatcher.missed(this);
    }
  }

  /** Gives up the permit or the place in the queue. Only the first call counts. */
  public void end(Status.Code code, boolean ran) {
    if (counted.getAndSet(false)) {
      Result result = WatchedCall.resultOf(hop, WatchedCall.FAILURES.contains(code));
      dispatcher.end(
          this,
          ran || result == Result.MISSED ? result : Result.NEVER_RAN,
          hop.owner().now(),
          true);
    }
  }

  @Override
  protected Priority priority() {
    return hop.priority();
  }

  @Override
  protected int cohort() {
    return requireNonNull(hop.request()).cohort();
  }

  @Override
  protected Object caller() {
    return requireNonNull(requireNonNull(hop.request()).caller());
  }

  @Override
  protected void carryOut(Decision decision) {
    onDecision.accept(decision);
  }
}
