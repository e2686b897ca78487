package io.deadlinebudget.internal.grpc.balancer;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.internal.steering.Steering;
import io.grpc.CallOptions;
import io.grpc.LoadBalancer.Subchannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Joins one wrapped channel to its balancer, which gRPC makes out of the wrapper's sight. The two
 * meet in a call's options. Under any other policy it does nothing. Thread-safe.
 */
public final class SteeringHook {
  private static final CallOptions.Key<Call> KEY =
      CallOptions.Key.create("deadline-budget-steering");

  private final BiConsumer<Gauge.Kind, DoubleSupplier> publishGauge;
  private final AtomicBoolean published = new AtomicBoolean();

  /** A channel gets a new balancer after being idle, and a parent policy may make several. */
  private final Set<Steering<?>> balancers = new CopyOnWriteArraySet<>();

  /** Calls {@code publishGauge} once for each gauge, when a first call reaches the balancer. */
  public SteeringHook(BiConsumer<Gauge.Kind, DoubleSupplier> publishGauge) {
    this.publishGauge = publishGauge;
  }

  /** Returns the options for one call. Attempts that share them go to different replicas. */
  public CallOptions forCall(CallOptions options) {
    return options.withOption(KEY, new Call());
  }

  static @Nullable Call callOf(CallOptions options) {
    return options.getOption(KEY);
  }

  private double replicas() {
    return balancers.stream().mapToInt(Steering::replicas).sum();
  }

  private double avoided() {
    return balancers.stream().mapToInt(balancer -> balancer.avoided(System.nanoTime())).sum();
  }

  /** What the attempts of one call share. Hedges may pick at the same time. */
  final class Call {
    @GuardedBy("this")
    private final List<Subchannel> tried = new ArrayList<>();

    synchronized List<Subchannel> tried() {
      return tried.isEmpty() ? List.of() : List.copyOf(tried);
    }

    synchronized void addTried(Subchannel replica) {
      tried.add(replica);
    }

    /** Makes the gauges count this balancer's replicas. Call it under no lock. */
    void reached(Steering<?> balancer) {
      if (balancers.contains(balancer)) {
        return;
      }
      balancers.removeIf(earlier -> earlier.replicas() == 0);
      balancers.add(balancer);
      if (!published.getAndSet(true)) {
        publishGauge.accept(Gauge.Kind.REPLICAS, SteeringHook.this::replicas);
        publishGauge.accept(Gauge.Kind.REPLICAS_AVOIDED, SteeringHook.this::avoided);
      }
    }
  }
}
