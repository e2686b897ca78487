package io.deadlinebudget.internal.grpc.server;

import io.deadlinebudget.internal.hop.Service;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.ServerBuilder;
import io.grpc.ServerStreamTracer;

/**
 * Notes when a call reached the transport, before it waited for the server's executor. Only a
 * stream tracer sees that, through the experimental {@code filterContext}.
 */
public final class Arrival extends ServerStreamTracer {
  private static final Context.Key<Long> KEY = Context.key("deadline-budget-arrival");

  private static final ServerStreamTracer IDLE = new ServerStreamTracer() {};

  private final Deadline.Ticker ticker;

  private Arrival(Deadline.Ticker ticker) {
    this.ticker = ticker;
  }

  /** Makes a server note arrivals whenever a setting or a listener has a use for them. */
  public static void noteOn(ServerBuilder<?> builder, Service service) {
    Arrival noting = new Arrival(service.ticker());
    builder.addStreamTracerFactory(
        new ServerStreamTracer.Factory() {
          @Override
          public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
            boolean notes = service.events().heard() || service.settings().limitsInbound();
            return notes ? Departure.watchIfNeeded(noting, method, service) : IDLE;
          }
        });
  }

  /** Returns when the call of {@code context} arrived, or {@code now} if that was not noted. */
  static long of(Context context, long now) {
    Long arrival = KEY.get(context);
    return arrival == null ? now : arrival;
  }

  /** Reads the clock only now: in-process, a retry's tracer is made before its backoff. */
  @Override
  public Context filterContext(Context context) {
    return context.withValue(KEY, ticker.nanoTime());
  }
}
