package io.deadlinebudget.deadline;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Runs both interceptors on generated settings, with clocks that start anywhere. */
class CarvingPropertiesTest {
  @Provide
  Arbitrary<Duration> lengths() {
    return Arbitraries.oneOf(
        Arbitraries.longs().between(1, 5_000_000_000L).map(Duration::ofNanos),
        Arbitraries.longs().between(1, Long.MAX_VALUE).map(Duration::ofNanos),
        Arbitraries.longs().between(1, Long.MAX_VALUE).map(Duration::ofSeconds));
  }

  @Provide
  Arbitrary<Reserve> reserves() {
    return Arbitraries.oneOf(
        Arbitraries.just(Reserve.none()),
        lengths().map(Reserve::fixed),
        Arbitraries.doubles().between(0.01, 0.99).map(Reserve::fraction));
  }

  @Property(seed = "20261225", tries = 2000)
  void aChildGetsExactlyTheTightestLimitAndNeverTheReserve(
      @ForAll long origin,
      @ForAll("lengths") Duration callers,
      @ForAll("lengths") Duration inboundCap,
      @ForAll("lengths") Duration outboundCap,
      @ForAll("lengths") Duration explicit,
      @ForAll("reserves") Reserve reserve,
      @ForAll byte workPercent) {
    VirtualTime time = new VirtualTime(origin);
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .ticker(time.ticker())
            .scheduler(time.scheduler())
            .executor(Runnable::run)
            .reserve(reserve)
            .inbound(HopPolicy.defaults().withCap(inboundCap))
            .outbound(HopPolicy.defaults().withCap(outboundCap))
            .build();
    Deadline parent = time.deadlineAfter(callers);
    long budget = Math.min(left(parent), left(time.deadlineAfter(inboundCap)));
    // A Context orders deadlines by their raw readings, so it drops a cap across the clock's wrap.
    Assume.that(budget == left(parent) || parent.compareTo(time.deadlineAfter(inboundCap)) > 0);
    long work = budget / 128 * Math.abs(workPercent);
    Backend handler = new Backend();
    Context.ROOT
        .withDeadline(parent, time.scheduler())
        .run(() -> budgets.serverInterceptor().interceptCall(new Idle(), new Metadata(), handler));
    time.advance(Duration.ofNanos(work));
    CallOptions stub = CallOptions.DEFAULT.withDeadline(time.deadlineAfter(explicit));
    Capture channel = new Capture();

    handler
        .call(1)
        .context
        .run(() -> budgets.clientInterceptor().interceptCall(Methods.GET, stub, channel));

    long spendable = budget - work - reserve.of(Duration.ofNanos(budget)).toNanos();
    if (spendable <= 0) {
      assertThat(channel.options).isNull();
    } else {
      long own = Math.min(left(stub.getDeadline()), left(time.deadlineAfter(outboundCap)));
      assertThat(left(channel.options.getDeadline())).isEqualTo(Math.min(spendable, own));
    }
  }

  private static long left(Deadline deadline) {
    return deadline.timeRemaining(TimeUnit.NANOSECONDS);
  }

  private static final class Capture extends Channel {
    CallOptions options;

    @Override
    public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, CallOptions given) {
      options = given;
      return null;
    }

    @Override
    public String authority() {
      return "store";
    }
  }

  private static final class Idle extends ServerCall<String, String> {
    @Override
    public void request(int messages) {}

    @Override
    public void sendHeaders(Metadata headers) {}

    @Override
    public void sendMessage(String message) {}

    @Override
    public void close(Status status, Metadata trailers) {}

    @Override
    public boolean isCancelled() {
      return false;
    }

    @Override
    public MethodDescriptor<String, String> getMethodDescriptor() {
      return Methods.GET;
    }
  }
}
