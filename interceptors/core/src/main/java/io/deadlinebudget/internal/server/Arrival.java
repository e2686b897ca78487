package io.deadlinebudget.internal.server;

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
  private static final Context.Key<Arrival> KEY = Context.key("deadline-budget-arrival");

  private final long time;

  private Arrival(long time) {
    this.time = time;
  }

  /** Makes a server note arrivals. */
  public static void noteOn(ServerBuilder<?> builder, Deadline.Ticker ticker) {
    builder.addStreamTracerFactory(
        new ServerStreamTracer.Factory() {
          @Override
          public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
            return new Arrival(ticker.nanoTime());
          }
        });
  }

  /** Returns when the call of {@code context} arrived, or {@code now} if that was not noted. */
  static long of(Context context, long now) {
    Arrival arrival = KEY.get(context);
    return arrival == null ? now : arrival.time;
  }

  @Override
  public Context filterContext(Context context) {
    return context.withValue(KEY, this);
  }
}
