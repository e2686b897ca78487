package io.deadlinebudget.retry;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptors;
import io.grpc.ClientStreamTracer;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Calls through the retry wrapper to a modelled backend, in virtual time. It stands in for a
 * transport, and tells stream tracers what Netty's would.
 */
final class Simulation extends Channel {
  /** What becomes of an attempt. */
  enum Fate {
    ANSWERED,
    FAILED,
    CUT,
    NEVER_SENT
  }

  private static final Duration DEADLINE = Duration.ofSeconds(10);

  private final VirtualTime time = new VirtualTime(0);
  private final Channel wrapped;

  /** Decides each attempt's fate as it starts. */
  Supplier<Fate> backend = () -> Fate.ANSWERED;

  Status failure = Status.UNAVAILABLE;
  LongSupplier latencyMillis = () -> 5;

  int calls;
  int answered;
  int sent;
  int saved;
  int cut;
  int furtherSent;

  Simulation(RetryBudget budget, ServiceConfig config, SplittableRandom random) {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .ticker(time.ticker())
            .scheduler(time.scheduler())
            .executor(Runnable::run)
            .retryBudget(budget)
            .random(random::nextDouble)
            .build();
    wrapped =
        ClientInterceptors.intercept(this, budgets.clientInterceptor(RetrySettings.of(config)));
  }

  long millis() {
    return time.elapsed().toMillis();
  }

  /** Starts calls at an even rate for so long. */
  void run(int perSecond, long millis) {
    for (long call = 0; call < perSecond * millis / 1000; call++) {
      call();
      time.advance(Duration.ofSeconds(1).dividedBy(perSecond));
    }
  }

  void call() {
    calls++;
    Tally tally = new Tally();
    ClientCall<String, String> call =
        wrapped.newCall(
            Methods.GET,
            CallOptions.DEFAULT
                .withDeadline(time.deadlineAfter(DEADLINE))
                .withOption(Tally.KEY, tally));
    call.start(tally, new Metadata());
    call.halfClose();
  }

  /** Lets every call end. */
  void drain() {
    time.advance(DEADLINE);
  }

  /** Forgets good times, but for the calls that are still out. */
  void forget() {
    calls -= answered;
    sent = calls;
    answered = 0;
  }

  @Override
  public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, CallOptions options) {
    return new ClientCall<>() {
      private Future<?> ending;

      @Override
      public void start(Listener<A> listener, Metadata headers) {
        ClientStreamTracer tracer =
            options
                .getStreamTracerFactories()
                .get(0)
                .newClientStreamTracer(ClientStreamTracer.StreamInfo.newBuilder().build(), headers);
        Fate fate = backend.get();
        if (fate != Fate.NEVER_SENT) {
          tracer.streamCreated(Attributes.EMPTY, headers);
          tracer.outboundHeaders();
          count(options.getOption(Tally.KEY), fate);
        }
        Runnable close =
            () -> {
              if (fate == Fate.ANSWERED || fate == Fate.FAILED) {
                tracer.inboundTrailers(new Metadata());
              }
              listener.onClose(fate == Fate.ANSWERED ? Status.OK : failure, new Metadata());
            };
        long latency = fate == Fate.NEVER_SENT ? 0 : latencyMillis.getAsLong();
        ending = time.scheduler().schedule(close, latency, TimeUnit.MILLISECONDS);
      }

      @Override
      public void cancel(String message, Throwable cause) {
        ending.cancel(false);
      }

      @Override
      public void request(int messages) {}

      @Override
      public void halfClose() {}

      @Override
      public void sendMessage(Q message) {}
    };
  }

  @Override
  public String authority() {
    return "store";
  }

  private void count(Tally call, Fate fate) {
    sent++;
    furtherSent += call.attemptsSent++ > 0 ? 1 : 0;
    if (fate == Fate.CUT && !call.cut) {
      call.cut = true;
      cut++;
    }
  }

  private final class Tally extends ClientCall.Listener<String> {
    static final CallOptions.Key<Tally> KEY = CallOptions.Key.create("tally");

    int attemptsSent;
    boolean cut;

    @Override
    public void onClose(Status status, Metadata trailers) {
      answered += status.isOk() ? 1 : 0;
      saved += status.isOk() && attemptsSent > 1 ? 1 : 0;
    }
  }
}
