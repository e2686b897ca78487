package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.internal.grpc.attempts.ChannelResources;
import io.deadlinebudget.internal.grpc.attempts.Lifecycle;
import io.deadlinebudget.internal.grpc.attempts.RetryPlan;
import io.deadlinebudget.internal.grpc.attempts.Rotation;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.retry.Rules;
import io.deadlinebudget.internal.retry.Tokens;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.stats.Latencies;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.DoubleSupplier;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** What the calls of one channel share: its config, retry budget and buffers. Thread-safe. */
public final class RetryChannel {
  private static final Logger logger = Logger.getLogger(RetryChannel.class.getName());

  /** A proxy can call any number of methods. Past this, their routes are worked out each time. */
  private static final int MOST_ROUTES = 4096;

  private static final int LATENCY_SAMPLES = 32;

  /** One slow success, such as a cold start, is no reason to refuse a retry. */
  private static final int FEWEST_LATENCY_SAMPLES = 3;

  private static final long LATENCY_LIFETIME = TimeUnit.SECONDS.toNanos(10);

  private final Service service;
  private final ChannelSetup setup;
  private final LiveConfig config;
  private final ChannelResources resources;
  private final Map<String, RetryRoute> routes = new ConcurrentHashMap<>();
  private final AtomicBoolean used = new AtomicBoolean();
  private final SteeringMarks steering;
  private volatile @Nullable ResolverTap tap;
  private volatile @Nullable String target;

  @SuppressWarnings("ModifiedButNotUsed") // Keeps the gauges alive for as long as the channel.
  private final List<Gauge> gauges = new CopyOnWriteArrayList<>();

  public RetryChannel(Service service, ChannelSetup setup, Tokens tokens) {
    this.service = service;
    this.setup = setup;
    this.config = new LiveConfig(setup.configs(), service.events());
    this.resources =
        new ChannelResources(
            tokens,
            new Lifecycle(service.threads()::execute),
            new Rotation(),
            new AtomicLong(),
            setup.settings().perCallBuffer(),
            setup.settings().perChannelBuffer(),
            Nanos.orNone(setup.settings().connectTimeout()),
            setup.limitsNativeRetry() ? ConcurrentHashMap.newKeySet() : null);
    this.steering = new SteeringMarks(resources.rotation(), this::publish);
  }

  /** Hands the builder its part of the config, and keeps the rest from it. */
  public void takeOver(ManagedChannelBuilder<?> builder) {
    NativeRetry.handOver(builder, config.last(), setup.limitsNativeRetry());
    setup
        .settings()
        .resolverScheme()
        .ifPresent(scheme -> tap = ResolverTap.install(builder, scheme, config, lifecycle()));
  }

  public Lifecycle lifecycle() {
    return resources.lifecycle();
  }

  /** Returns the options by which a steering balancer knows the attempts of one call. */
  public CallOptions steered(CallOptions options) {
    return steering.forCall(options);
  }

  /** Returns how {@code method} is called under the config now in force. */
  public RetryRoute route(MethodDescriptor<?, ?> method, Channel next) {
    if (!used.get() && !used.getAndSet(true)) {
      onFirstCall(next.authority());
    }
    followServicesBudget();
    LiveConfig.Version version = config.current();
    String name = method.getFullMethodName();
    RetryRoute known = routes.get(name);
    if (known != null && known.isUnder(version)) {
      return known;
    }
    MethodConfig entry = version.config().forMethod(name).orElse(null);
    Rules rules =
        entry == null
            ? Rules.ONE_ATTEMPT
            : Rules.of(entry, setup.retryCeiling(), setup.hedgeCeiling());
    Latencies latencies =
        known == null
            ? new Latencies(LATENCY_SAMPLES, FEWEST_LATENCY_SAMPLES, LATENCY_LIFETIME)
            : known.plan().latencies();
    RetryRoute route =
        new RetryRoute(
            version, entry, new RetryPlan(rules, version.throttle(), latencies, resources));
    if (known != null || routes.size() < MOST_ROUTES) {
      routes.put(name, route);
      service.audit().called(name, version.config());
    }
    return route;
  }

  private void followServicesBudget() {
    RetryBudget budget = service.settings().retryBudget();
    if (setup.settings().budget().isEmpty() && !budget.equals(resources.tokens().settings())) {
      resources.tokens().follow(budget, service.now());
    }
  }

  private void onFirstCall(String authority) {
    target = authority;
    publish(Gauge.Kind.RETRY_TOKENS, () -> resources.tokens().level(service.now()));
    publish(Gauge.Kind.BUFFERED_BYTES, resources.bufferedBytes()::doubleValue);
    if (tap != null && !tap.isInUse()) {
      logger.warning(
          ("The channel to " + target + " does not let followingResolver read its resolver's")
              + " service config, so gRPC carries that out, within the retry budget, and the"
              + " settings' own config applies as well. A builder from forTarget lets it be read,"
              + " unless the resolver is that of xDS.");
    }
  }

  private void publish(Gauge.Kind kind, DoubleSupplier level) {
    gauges.add(service.events().gauge(kind, service.name(), target, level));
  }
}
