package io.deadlinebudget.internal.grpc.admission;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.internal.admission.Forecast;
import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;

/**
 * Admission in observe-only mode: every call runs at once, and those that the {@link Forecast}
 * picks are reported. The monitor guards the forecast, the count, and the fields of each call.
 */
final class Observer {
  private static final long GRACE = SECONDS.toNanos(1);

  private final Forecast forecast;
  private final Status.Code shedCode;
  private int running;

  Observer(Forecast forecast, Status.Code shedCode) {
    this.forecast = forecast;
    this.shedCode = shedCode;
  }

  <Q, A> ServerCall.Listener<Q> start(
      InboundCall<Q, A> inbound, String method, Metadata headers, ServerCallHandler<Q, A> next) {
    ObservedCall<Q, A> call = new ObservedCall<>(inbound, method);
    return new WatchedListener<>(call, call.startHandler(headers, next));
  }

  synchronized int running() {
    return running;
  }

  private final class ObservedCall<Q, A> extends WatchedCall<Q, A> {
    private final String method;
    private boolean counted;
    private boolean over;
    private long startedAt;
    private int beside;

    ObservedCall(InboundCall<Q, A> inbound, String method) {
      super(inbound);
      this.method = method;
    }

    @Override
    boolean requestArrived() {
      boolean wouldShed = false;
      synchronized (Observer.this) {
        if (!over) {
          counted = true;
          startedAt = service().now();
          beside = running++;
          wouldShed = forecast.wouldShed(method, inbound.hop().remaining(), beside, startedAt);
        }
      }
      if (wouldShed) {
        inbound.refuse(AdmittedCall.overloaded(inbound), shedCode);
      }
      return true;
    }

    @Override
    void workEnded(boolean ran, boolean succeeded, long endedAt) {
      synchronized (Observer.this) {
        over = true;
        if (counted) {
          running--;
          forecast.ended(method, endedAt - startedAt, beside, inbound.hop().remaining() <= 0);
        }
      }
    }

    @Override
    long grace() {
      return GRACE;
    }
  }
}
