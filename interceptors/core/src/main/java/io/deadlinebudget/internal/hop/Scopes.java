package io.deadlinebudget.internal.hop;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.internal.settings.Layers;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.Context;
import io.grpc.Deadline;
import java.util.List;
import java.util.Map;

/** Opens each kind of scope under a Context. Any thread may call it. */
public final class Scopes {
  /** Serves a Context that no interceptor or entry has seen. It has threads only while in use. */
  private static final Service UNNAMED =
      new Service(
          "local",
          new Layers(BudgetPolicy.empty(), Map.of(), BudgetPolicy.empty()),
          Deadline.getSystemTicker(),
          new Threads(Deadline.getSystemTicker(), null, null),
          Math::random,
          new Events(List.of()));

  private static final Limits OF_ENTRY =
      Limits.NONE.withTimeouts(Nanos.NONE, Settings.DEFAULT_TIMEOUT.toNanos());

  /** The cap for all entries is meant for routes, and must not cut a job that has a timeout. */
  private static final Limits OF_TIMED_ENTRY = Limits.NONE.withTimeouts(Nanos.NONE - 1, Nanos.NONE);

  private Scopes() {}

  /** Reads the budget of {@code context}, for the service that it belongs to. */
  public static Inheritance under(Context context) {
    ActiveHop hop = ActiveHop.of(context);
    return Inheritance.of(context, hop == null ? UNNAMED : hop.owner());
  }

  /** Opens a part of the handler, carved as an outbound call is. */
  public static OpenScope child(Inheritance from, String name, Limits limits) {
    return open(from, Hop.Kind.SCOPE, name, from.spendable(), limits, false).orThrow();
  }

  /** Makes the hop of a call in another protocol. It is a scope with no Context of its own. */
  public static ActiveHop call(Inheritance from, String name) {
    Request request = from.parent() == null ? null : from.parent().request();
    return from.local(
        Hop.Kind.SCOPE,
        name,
        from.spendable(),
        Limits.NONE,
        false,
        request == null ? newRequest(from) : request);
  }

  /** Opens a scope that may run to the deadline itself. */
  public static OpenScope withReserve(Inheritance from, String name) {
    Limits.Grant all = new Limits.Grant(from.remaining(), from.spendable().limit());
    return open(from, Hop.Kind.SCOPE, name, all, Limits.NONE, false).orThrow();
  }

  /** Opens a scope of all that may be spent, in any mode. It may be over from the start. */
  public static OpenScope fanOut(Inheritance from, String name) {
    return open(from, Hop.Kind.SCOPE, name, from.spendable(), Limits.NONE, true);
  }

  /**
   * Opens a scope that neither the deadline nor the caller's leaving ends, in any mode. It is a
   * request of its own: its calls may be retried, and their failures do not explain the parent's.
   */
  public static OpenScope detached(Context context, String name, long timeout) {
    Inheritance from = under(context.fork());
    Limits.Grant own = new Limits.Grant(timeout, Limit.EXPLICIT);
    return new OpenScope(
        from, from.local(Hop.Kind.SCOPE, name, own, Limits.NONE, true, newRequest(from)));
  }

  /**
   * Opens a request's budget. Its timeout stands for a caller's deadline, so it holds in any mode.
   */
  public static OpenScope entry(Inheritance from, String name, long timeout) {
    Limits.Grant given =
        new Limits.Grant(timeout, Limit.EXPLICIT).atMost(from.remaining(), Limit.INHERITED);
    return open(from, Hop.Kind.ENTRY, name, given, OF_TIMED_ENTRY, true).orThrow();
  }

  /** Opens a request's budget that only the policy limits. */
  public static OpenScope entry(Inheritance from, String name) {
    // The built-in timeout is the last resort, so it must not hide one that the policy sets for
    // all.
    boolean inPolicy =
        from.limitsOf(Hop.Kind.ENTRY, name, Limits.NONE).defaultTimeout() != Nanos.NONE;
    Limits.Grant given = new Limits.Grant(from.remaining(), Limit.INHERITED);
    return open(from, Hop.Kind.ENTRY, name, given, inPolicy ? Limits.NONE : OF_ENTRY, false)
        .orThrow();
  }

  private static OpenScope open(
      Inheritance from,
      Hop.Kind kind,
      String name,
      Limits.Grant offered,
      Limits limits,
      boolean firm) {
    Request request = from.parent() == null ? null : from.parent().request();
    return new OpenScope(
        from,
        from.local(
            kind, name, offered, limits, firm, request == null ? newRequest(from) : request));
  }

  private static Request newRequest(Inheritance from) {
    return new Request(false, from.service().drawCohort(), null);
  }
}
