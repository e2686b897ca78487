package io.deadlinebudget.internal.hop;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.grpc.Context;
import io.grpc.Deadline;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a Context has left to hand down at one instant, and the one place where hops are made from
 * that: served calls, outbound calls, entries and scopes. Immutable.
 *
 * @param parent the hop that the Context is within, if any
 * @param remaining the time until {@code deadline}, or {@link Nanos#NONE}
 */
public record Inheritance(
    Context context,
    Service service,
    Settings settings,
    @Nullable ActiveHop parent,
    @Nullable Deadline deadline,
    long now,
    long remaining) {

  /**
   * The JIT inlines no method whose signature has a class that is not loaded. Without this, a
   * process that only makes calls would allocate each call's short-lived records for real.
   */
  @SuppressWarnings("unused")
  private static final Class<?> LOADED_EARLY = Request.class;

  /** Reads the budget of {@code context} for {@code service}. */
  public static Inheritance of(Context context, Service service) {
    Deadline deadline = Nanos.deadlineOf(context);
    return new Inheritance(
        context,
        service,
        service.settings(),
        ActiveHop.of(context),
        deadline,
        service.now(),
        Nanos.until(deadline));
  }

  /** Returns the budget of {@code context} as it was when {@code hop} was made from it. */
  public static Inheritance before(ActiveHop hop, Context context) {
    return new Inheritance(
        context,
        hop.owner(),
        hop.settings(),
        ActiveHop.of(context),
        Nanos.deadlineOf(context),
        hop.startNanos(),
        hop.inheritedNanos());
  }

  /**
   * Returns what may be spent: what remains, less the reserve of the hop that is being served.
   * Handlers may have tightened or dropped the deadline since that hop began.
   */
  public Limits.Grant spendable() {
    if (parent != null && deadline != null) {
      long parentRemaining =
          deadline.equals(parent.deadline()) ? remaining : Nanos.until(parent.deadline());
      if (parentRemaining != Nanos.NONE && parentRemaining >= remaining) {
        return parent.spendableOf(parentRemaining).atMost(remaining, Limit.INHERITED);
      }
    }
    return new Limits.Grant(remaining - settings.reserveOf(remaining), Limit.INHERITED);
  }

  /**
   * Returns the mode of a hop with these limits: its own, else its parent's, else the service's.
   */
  public Mode modeOf(Limits limits) {
    Mode own = limits.mode();
    return own != null ? own : parent == null ? settings.mode() : parent.mode();
  }

  /** Returns the deadline of a budget that starts at this instant. */
  public Deadline deadlineAfter(long budget) {
    return deadlineAfter(budget, now, deadline, remaining, service);
  }

  /** Returns the deadline of a budget from {@code start}, when {@code outer} had so much left. */
  static Deadline deadlineAfter(
      long budget, long start, @Nullable Deadline outer, long left, Service service) {
    // gRPC can compare only deadlines of the same clock, so a child's is an offset of its parent's.
    return outer == null
        ? Deadline.after(budget - (service.now() - start), NANOSECONDS, service.ticker())
        : outer.offset(budget - left, NANOSECONDS);
  }

  /** Makes the hop of a call that reached the service at {@code arrival}. It has no parent. */
  public ActiveHop inbound(
      HopName name, Limits limits, long arrival, Priority priority, Request request) {
    long received = deadline == null ? Nanos.NONE : remaining + (now - arrival);
    Inheritance onArrival =
        new Inheritance(context, service, settings, null, deadline, arrival, received);

    return onArrival.served(Hop.Kind.INBOUND, name, limits, priority, request);
  }

  /** Makes the hop of a request that came by another protocol, such as HTTP. */
  public ActiveHop route(HopName name, Limits limits, Priority priority, Request request) {
    return served(Hop.Kind.ENTRY, name, limits, priority, request);
  }

  /** Makes the hop of a call to another service, whose stub and service config may limit it too. */
  public ActiveHop outbound(HopName name, Limits limits, long explicit, long configTimeout) {
    Limits.Grant spendable = spendable();

    return hop(
        Hop.Kind.OUTBOUND,
        name,
        limits.outbound(spendable, explicit, configTimeout),
        remaining - spendable.nanos(),
        limits,
        false,
        limits.priority(),
        parent == null ? null : parent.request());
  }

  /**
   * Returns the limits of an entry or a scope: the policy's for its name, over those of its code.
   */
  public Limits limitsOf(Hop.Kind kind, String name, Limits code) {
    boolean entry = kind == Hop.Kind.ENTRY;
    Section section = entry ? Section.ENTRIES : Section.SCOPES;
    service.audit().used(section, Objects.requireNonNull(name, "name"), now);
    Limits limits = (entry ? settings.entries() : settings.scopes()).limitsOf(name, code);
    if (limits.minimum() > limits.cap()) {
      service.audit().contradictory(section, name, limits);
    }
    return limits;
  }

  /**
   * Makes the hop of an entry or a scope, which is {@code offered} some time. If that is {@code
   * firm} it holds in observe-only mode too, where any tighter limit is still only observed.
   */
  ActiveHop local(
      Hop.Kind kind,
      String name,
      Limits.Grant offered,
      Limits code,
      boolean firm,
      Request request) {
    Limits limits = limitsOf(kind, name, code);
    Limits.Grant grant = limits.outbound(offered, Nanos.NONE, Nanos.NONE);
    boolean tighter = grant.nanos() < offered.nanos() || grant.nanos() < limits.minimum();
    boolean observedWithin =
        firm && tighter && offered.nanos() > 0 && modeOf(limits) == Mode.OBSERVE;
    Inheritance from =
        observedWithin && offered.nanos() < remaining
            ? new Inheritance(
                context,
                service,
                settings,
                parent,
                deadlineAfter(offered.nanos()),
                now,
                offered.nanos())
            : this;
    boolean holds = firm && !observedWithin;
    return from.hop(
        kind,
        new HopName(name, true, false, null),
        grant,
        kind == Hop.Kind.ENTRY
            ? from.reserveOf(grant, limits, holds)
            : from.remaining - from.spendable().nanos(),
        limits,
        holds,
        limits.priority(),
        request);
  }

  private ActiveHop served(
      Hop.Kind kind, HopName name, Limits limits, Priority priority, Request request) {
    Limits.Grant grant = limits.inbound(remaining);
    return hop(
        kind, name, grant, reserveOf(grant, limits, false), limits, false, priority, request);
  }

  /** Returns what a request keeps for its answer, of the time that really holds for it. */
  private long reserveOf(Limits.Grant grant, Limits limits, boolean firm) {
    return settings.reserveOf(enforces(limits, firm) ? grant.nanos() : remaining);
  }

  private boolean enforces(Limits limits, boolean firm) {
    return firm || modeOf(limits) == Mode.ENFORCE;
  }

  private ActiveHop hop(
      Hop.Kind kind,
      HopName name,
      Limits.Grant grant,
      long reserve,
      Limits limits,
      boolean firm,
      @Nullable Priority own,
      @Nullable Request request) {
    Mode mode = modeOf(limits);
    Priority priority = own != null || parent == null ? own : parent.priorityIfAny();
    boolean enforced = enforces(limits, firm);
    return new ActiveHop(
        this, kind, name, grant, limits.minimum(), reserve, mode, enforced, priority, request);
  }
}
