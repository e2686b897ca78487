package io.deadlinebudget.internal.hop;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Status;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A hop that is under way: its budget, its verdicts, and the reports of its start and its end. The
 * Context holds the one that is being served. Any thread may use it.
 *
 * <p>Observe-only mode is applied here. A hop that is not {@link #enforced} keeps the deadline that
 * it inherited, and {@link #carriesOut} only notes what would have ended it.
 */
public final class ActiveHop implements Hop {
  private static final Context.Key<ActiveHop> KEY = Context.key("deadline-budget");

  private record Ended(
      Status.Code code, Duration spent, Duration queued, int attempts, Optional<Verdict> verdict)
      implements Outcome {}

  private final Service owner;
  private final Settings settings;
  private final Kind kind;
  private final String method;
  private final boolean trusted;
  private final boolean streaming;
  private final @Nullable Priority priority;
  private final @Nullable String target;
  private final @Nullable Hop parent;
  private final @Nullable Request request;

  /**
   * An outbound call keeps the inherited one here, since its stub's often makes its own needless.
   */
  private final @Nullable Deadline deadline;

  private final long start;
  private final long inherited;
  private final long granted;
  private final Limit limit;
  private final long minimum;
  private final long reserve;
  private final Mode mode;
  private final boolean enforced;
  private volatile @Nullable Verdict wouldEnd;

  /** Whether an entry or a scope was closed by its own code, in good time. */
  private volatile boolean closedInTime;

  ActiveHop(
      Inheritance from,
      Kind kind,
      HopName name,
      Limits.Grant grant,
      long minimum,
      long reserve,
      Mode mode,
      boolean enforced,
      @Nullable Priority priority,
      @Nullable Request request) {
    this.owner = from.service();
    this.settings = from.settings();
    this.kind = kind;
    this.method = name.method();
    this.trusted = name.trusted();
    this.streaming = name.streaming();
    this.priority = priority;
    this.target = name.target();
    // Only listeners follow the parents, which would otherwise be kept alive for nothing.
    this.parent = owner.events().heard() ? from.parent() : null;
    this.request = request;
    this.start = from.now();
    this.inherited = from.remaining();
    this.granted = grant.nanos();
    this.limit = grant.limit();
    this.minimum = minimum;
    this.mode = mode;
    this.enforced = enforced;
    this.reserve = reserve;
    this.deadline =
        kind != Kind.OUTBOUND && tightens() ? from.deadlineAfter(granted) : from.deadline();
  }

  /** Returns the hop that {@code context} is within, if any. */
  public static @Nullable ActiveHop of(Context context) {
    return KEY.get(context);
  }

  /** Returns a child of {@code context} that is within this hop. */
  public Context putIn(Context context) {
    return context.withValue(KEY, this);
  }

  public Service owner() {
    return owner;
  }

  /** Returns the settings that were in force when the hop began. */
  public Settings settings() {
    return settings;
  }

  /** Returns the request that the hop is a part of. Only an outbound call can be outside one. */
  public @Nullable Request request() {
    return request;
  }

  /**
   * Returns the deadline that holds: the hop's own if it is enforced, or else the inherited one.
   */
  public @Nullable Deadline deadline() {
    return kind == Kind.OUTBOUND && tightens()
        ? Inheritance.deadlineAfter(granted, start, deadline, inherited, owner)
        : deadline;
  }

  private boolean tightens() {
    return enforced && granted < inherited;
  }

  /** Returns the time granted, which may be overdue or {@link Nanos#NONE}. */
  public long granted() {
    return granted;
  }

  /** Returns the least time in which the hop is useful, or zero. */
  public long minimum() {
    return minimum;
  }

  public long spent() {
    return owner.now() - start;
  }

  /** Returns what is left of the time granted, or {@link Nanos#NONE}. */
  public long remaining() {
    return granted == Nanos.NONE ? Nanos.NONE : remainingAt(owner.now());
  }

  /** Does as {@link #remaining} for a caller that has just read the clock. */
  public long remainingAt(long now) {
    return granted == Nanos.NONE ? Nanos.NONE : granted - (now - start);
  }

  /** Returns the priority to pass down. A call outside any request has one only by its policy. */
  public @Nullable Priority priorityIfAny() {
    return request == null ? priority : priority();
  }

  /** Returns the time that the hop inherited, which may be overdue or {@link Nanos#NONE}. */
  long inheritedNanos() {
    return inherited;
  }

  /** Returns the mode that hops within this one inherit. */
  Mode mode() {
    return mode;
  }

  /** Returns what hops within this one may spend. A scope's deadline has left the reserve out. */
  Limits.Grant spendableOf(long left) {
    return kind == Kind.SCOPE && enforced
        ? new Limits.Grant(left, limit)
        : new Limits.Grant(left - reserve, Limit.INHERITED);
  }

  /** Returns a verdict with this hop's numbers. A hop with no limit shows a budget of zero. */
  public Verdict verdict(Limit fired, Verdict.Stage stage) {
    return Verdict.of(owner.name(), method, fired, budget().orElse(Duration.ZERO))
        .withSpent(Duration.ofNanos(spent()))
        .withStage(stage);
  }

  /** Returns the verdict that the hop's own limit ended it. */
  public Verdict expired(Verdict.Stage stage) {
    return verdict(limit, stage);
  }

  /** Returns the verdict on a hop that is not started because it has less than it needs. */
  public Verdict refused(long needed) {
    return remaining() <= 0
        ? expired(Verdict.Stage.NOT_STARTED)
        : verdict(Limit.MINIMUM, Verdict.Stage.NOT_STARTED).withNeeded(Duration.ofNanos(needed));
  }

  /** Returns the verdict on a hop that was granted too little to be worth starting, or null. */
  public @Nullable Verdict refusal() {
    return granted > 0 && granted >= minimum ? null : refused(minimum);
  }

  /**
   * Returns whether to end the hop with this verdict. If not, its report will have the first one.
   */
  public boolean carriesOut(Verdict verdict) {
    if (!enforced && wouldEnd == null) {
      wouldEnd = verdict;
    }
    return enforced;
  }

  /**
   * Returns whether a Context within this hop was cancelled because the hop's work was done, and
   * not by a timeout or a caller that left. gRPC gives a served call's Context a cause for those.
   */
  public boolean finishedIn(Context cancelled) {
    return kind == Kind.INBOUND ? cancelled.cancellationCause() == null : closedInTime;
  }

  /** Tells the listeners that the hop has begun. */
  public void reportStart() {
    if (request != null) {
      request.began(this);
    }
    if (owner.events().heard()) {
      owner.events().tell(listener -> listener.onHopStart(this));
    }
  }

  /** Tells the listeners how the hop ended. Call it once. */
  public void reportEnd(Status.Code code, @Nullable Verdict verdict, long queued, int attempts) {
    if (kind == Kind.ENTRY || kind == Kind.SCOPE) {
      closedInTime = code != Status.Code.CANCELLED && code != Status.Code.DEADLINE_EXCEEDED;
    }
    if (kind == Kind.OUTBOUND
        && limit == Limit.CAP
        && verdict != null
        && verdict.limit() == Limit.MINIMUM
        && verdict.method().equals(method)
        && attempts > 0) {
      verdict.needed().ifPresent(needed -> owner.audit().calleeNeeds(method, needed));
    }
    if (request != null && kind == Kind.OUTBOUND) {
      request.ended(this, verdict);
    }
    if (owner.events().heard()) {
      Optional<Verdict> reported = Optional.ofNullable(enforced ? verdict : observed(verdict));
      Outcome outcome =
          new Ended(code, Duration.ofNanos(spent()), Duration.ofNanos(queued), attempts, reported);
      owner.events().tell(listener -> listener.onHopEnd(this, outcome));
    }
  }

  /** Returns the verdict that would have ended a hop that was only observed. */
  private @Nullable Verdict observed(@Nullable Verdict actual) {
    if (wouldEnd != null || remaining() >= 0) {
      return wouldEnd != null ? wouldEnd : actual;
    }
    if (kind == Kind.OUTBOUND) {
      return expired(Verdict.Stage.WAITING);
    }
    return actual != null || limit == Limit.INHERITED ? actual : expired(Verdict.Stage.RUNNING);
  }

  @Override
  public Kind kind() {
    return kind;
  }

  @Override
  public String service() {
    return owner.name();
  }

  @Override
  public String method() {
    return method;
  }

  @Override
  public String label() {
    return trusted ? method : "other";
  }

  @Override
  public Optional<String> target() {
    return Optional.ofNullable(target);
  }

  @Override
  public Optional<Hop> parent() {
    return Optional.ofNullable(parent);
  }

  @Override
  public long startNanos() {
    return start;
  }

  @Override
  public Optional<Duration> inherited() {
    return Nanos.toOptional(inherited);
  }

  @Override
  public Optional<Duration> budget() {
    return Nanos.toOptional(granted);
  }

  @Override
  public Optional<Limit> limit() {
    return granted == Nanos.NONE ? Optional.empty() : Optional.of(limit);
  }

  @Override
  public Duration reserve() {
    return Duration.ofNanos(reserve);
  }

  @Override
  public boolean enforced() {
    return enforced;
  }

  @Override
  public Priority priority() {
    return priority == null ? Priority.NORMAL : priority;
  }

  @Override
  public boolean streaming() {
    return streaming;
  }

  @Override
  public String toString() {
    return kind + " " + service() + " " + label();
  }
}
