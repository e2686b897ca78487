package io.deadlinebudget.demo.faults;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.Context;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import javax.sql.DataSource;

/**
 * Puts a fault between the store and its callers, or between the store and its database, and counts
 * the calls that arrive. Thread-safe; change the fault while no call is under way.
 */
public final class Faults implements ServerInterceptor {
  private static final Duration SLOW_CACHE = Duration.ofMillis(150);
  private static final Duration SLOW_QUERY = Duration.ofMillis(40);
  private static final Duration LATE = Duration.ofMinutes(1);

  private final Duration hang;
  private final Stalls stalls = new Stalls(this::stall);
  private final Map<String, Long> calls = new ConcurrentHashMap<>();
  private volatile StoreFault fault = StoreFault.NONE;

  /** Starts with no fault. A hung query ends by itself after {@code hang}. */
  public Faults(Duration hang) {
    this.hang = hang;
  }

  /** Replaces the fault, and counts calls from zero. */
  public void inject(StoreFault fault) {
    this.fault = fault;
    calls.clear();
  }

  /** Returns the calls to a method of the store since the last {@link #inject}. */
  public long calls(MethodDescriptor<?, ?> method) {
    return calls.getOrDefault(method.getFullMethodName(), 0L);
  }

  /** Returns a view of {@code pool} that suffers the database faults. */
  public DataSource around(DataSource pool) throws SQLException {
    return stalls.around(pool);
  }

  /**
   * Waits for the first stalled query to leave the database, and returns how long it was there.
   * Empty if none got that far.
   */
  public Optional<Duration> awaitStalledQuery() {
    return stalls.awaitFirst(hang.multipliedBy(3));
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    String method = call.getMethodDescriptor().getFullMethodName();
    boolean oneInFive = calls.merge(method, 1L, Long::sum) % 5 == 1;
    if (fault == StoreFault.DEAD || (fault == StoreFault.FLAKY && oneInFive)) {
      call.close(Status.UNAVAILABLE.withDescription("the store is " + fault), new Metadata());
      return new ServerCall.Listener<>() {};
    }
    Duration delay = delay(method, oneInFive);
    return new SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
      @Override
      public void onHalfClose() {
        if (delay.isZero() || callerWaits(delay)) {
          super.onHalfClose();
        }
      }
    };
  }

  private Duration delay(String method, boolean oneInFive) {
    boolean cache = method.equals(StoreGrpc.getGetCachedMethod().getFullMethodName());
    boolean payment = method.equals(StoreGrpc.getGetPaymentMethod().getFullMethodName());
    return switch (fault) {
      case SLOW_CACHE -> cache ? SLOW_CACHE : Duration.ZERO;
      case LATE_PAYMENT -> payment ? LATE : Duration.ZERO;
      case UNEVEN_PAYMENT -> payment && oneInFive ? LATE : Duration.ZERO;
      default -> Duration.ZERO;
    };
  }

  private Duration stall() {
    return switch (fault) {
      case SLOW_DATABASE -> SLOW_QUERY;
      case HUNG_DATABASE -> hang;
      default -> Duration.ZERO;
    };
  }

  /** Blocks for {@code delay}, or until the call is cancelled. */
  private static boolean callerWaits(Duration delay) {
    CountDownLatch left = new CountDownLatch(1);
    Context.current().addListener(unused -> left.countDown(), Runnable::run);
    try {
      return !left.await(delay.toNanos(), NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
