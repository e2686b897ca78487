package io.deadlinebudget.internal.scope;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.internal.Events;
import io.deadlinebudget.internal.Frame;
import io.deadlinebudget.internal.Limits;
import io.deadlinebudget.internal.Modes;
import io.deadlinebudget.internal.Nanos;
import io.deadlinebudget.internal.Service;
import io.deadlinebudget.internal.Threads;
import io.grpc.Context;
import io.grpc.Deadline;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where a Context's budget stands at one instant, and the scopes that can be opened from there. */
public record Standing(
    Context context,
    Service service,
    @Nullable Frame frame,
    @Nullable Deadline deadline,
    long now,
    long remaining,
    Limits.Grant spendable) {

  /** Serves a Context that no interceptor or entry has seen. It has threads only while in use. */
  private static final Service UNNAMED =
      new Service(
          "local",
          Service.DEFAULT_RESERVE,
          new Modes(),
          false,
          false,
          false,
          Deadline.getSystemTicker(),
          new Threads(null, null),
          Math::random,
          new Events(List.of()));

  /** Reads the budget of {@code context}, for the service that it belongs to. */
  public static Standing of(Context context) {
    Frame frame = Frame.of(context);
    return of(context, frame == null ? UNNAMED : frame.allowance().service());
  }

  /** Reads the budget of {@code context} for {@code service}. */
  public static Standing of(Context context, Service service) {
    Frame frame = Frame.of(context);
    Deadline deadline = Nanos.deadlineOf(context);
    long now = service.now();
    long remaining = Nanos.until(deadline);
    Limits.Grant spendable = Frame.spendable(frame, deadline, remaining, service);
    return new Standing(context, service, frame, deadline, now, remaining, spendable);
  }

  /** Returns false in observe-only mode. */
  public boolean enforced() {
    return frame == null ? service.modes().enforces() : frame.allowance().enforced();
  }

  /** Returns the part of what remains that may not be spent. */
  long reserve() {
    return remaining - spendable.nanos();
  }

  /** Opens a part of the handler, carved as an outbound call is. */
  public OpenScope child(String name, Limits limits) {
    Limits.Grant grant = limits.outbound(spendable, Nanos.NONE, Nanos.NONE);
    return new OpenScope(this, Hop.Kind.SCOPE, name, grant, limits.minimum(), enforced()).orThrow();
  }

  /** Opens a scope that may run to the deadline itself. */
  public OpenScope withReserve(String name) {
    Limits.Grant all = new Limits.Grant(remaining, spendable.limit());
    return new OpenScope(this, Hop.Kind.SCOPE, name, all, 0, enforced()).orThrow();
  }

  /** Opens a scope of all that may be spent, in any mode. It may be over from the start. */
  public OpenScope fanOut(String name) {
    return new OpenScope(this, Hop.Kind.SCOPE, name, spendable, 0, true);
  }

  /** Opens a scope that neither the deadline nor the caller's leaving ends, in any mode. */
  public OpenScope detached(String name, long timeout) {
    Limits.Grant grant = new Limits.Grant(timeout, Limit.EXPLICIT);
    return new OpenScope(of(context.fork(), service), Hop.Kind.SCOPE, name, grant, 0, true);
  }

  /** Opens a request's budget, in any mode: its timeout stands for a caller's deadline. */
  public OpenScope entry(String name, long timeout) {
    Limits.Grant grant =
        new Limits.Grant(timeout, Limit.EXPLICIT).atMost(remaining, Limit.INHERITED);
    return new OpenScope(this, Hop.Kind.ENTRY, name, grant, 0, true).orThrow();
  }
}
