package io.deadlinebudget.internal.hop;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.lookup.MethodLookup;
import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.internal.settings.LimitsTable;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.grpc.Context;
import io.grpc.Deadline;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Opens each kind of scope under a Context. Any thread may call it. */
public final class Scopes {
  /** Serves a Context that no interceptor or entry has seen. It has threads only while in use. */
  private static final Service UNNAMED = unnamed();

  private Scopes() {}

  /** Reads the budget of {@code context}, for the service that it belongs to. */
  public static Inheritance under(Context context) {
    ActiveHop hop = ActiveHop.of(context);
    return Inheritance.of(context, hop == null ? UNNAMED : hop.owner());
  }

  /** Opens a part of the handler, carved as an outbound call is. */
  public static OpenScope child(Inheritance from, String name, Limits limits) {
    Limits.Grant grant = limits.outbound(from.spendable(), Nanos.NONE, Nanos.NONE);
    return open(from, Hop.Kind.SCOPE, name, grant, limits.minimum(), false, limits.priority())
        .orThrow();
  }

  /** Opens a scope that may run to the deadline itself. */
  public static OpenScope withReserve(Inheritance from, String name) {
    Limits.Grant all = new Limits.Grant(from.remaining(), from.spendable().limit());
    return open(from, Hop.Kind.SCOPE, name, all, 0, false, null).orThrow();
  }

  /** Opens a scope of all that may be spent, in any mode. It may be over from the start. */
  public static OpenScope fanOut(Inheritance from, String name) {
    return open(from, Hop.Kind.SCOPE, name, from.spendable(), 0, true, null);
  }

  /**
   * Opens a scope that neither the deadline nor the caller's leaving ends, in any mode. It is a
   * request of its own: its calls may be retried, and their failures do not explain the parent's.
   */
  public static OpenScope detached(Context context, String name, long timeout) {
    Inheritance from = under(context.fork());
    Limits.Grant grant = new Limits.Grant(timeout, Limit.EXPLICIT);
    return new OpenScope(
        from, from.local(Hop.Kind.SCOPE, name, grant, 0, true, null, newRequest(from)));
  }

  /** Opens a request's budget, in any mode: its timeout stands for a caller's deadline. */
  public static OpenScope entry(Inheritance from, String name, long timeout) {
    Limits.Grant grant =
        new Limits.Grant(timeout, Limit.EXPLICIT).atMost(from.remaining(), Limit.INHERITED);
    return open(from, Hop.Kind.ENTRY, name, grant, 0, true, null).orThrow();
  }

  private static OpenScope open(
      Inheritance from,
      Hop.Kind kind,
      String name,
      Limits.Grant grant,
      long minimum,
      boolean firm,
      @Nullable Priority priority) {
    Request request = from.parent() == null ? null : from.parent().request();
    return new OpenScope(
        from,
        from.local(
            kind,
            name,
            grant,
            minimum,
            firm,
            priority,
            request == null ? newRequest(from) : request));
  }

  private static Request newRequest(Inheritance from) {
    return new Request(false, from.service().drawCohort(), null);
  }

  private static Service unnamed() {
    LimitsTable none = new LimitsTable(new MethodLookup<>(Map.of(), HopPolicy.defaults()), false);
    Settings settings =
        new Settings(
            Settings.DEFAULT_RESERVE,
            Mode.ENFORCE,
            new MethodLookup<>(Map.of(), Optional.empty()),
            false,
            false,
            false,
            none,
            none,
            new MethodLookup<>(Map.of(), Optional.empty()));
    Deadline.Ticker ticker = Deadline.getSystemTicker();
    return new Service(
        "local",
        settings,
        ticker,
        new Threads(ticker, null, null),
        Math::random,
        new Events(List.of()));
  }
}
