package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.internal.grpc.attempts.Replay;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.retry.Decider;
import io.deadlinebudget.internal.retry.Tokens;
import io.grpc.Channel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What the calls of one channel share: its config, retry budget and buffers. Thread-safe. */
public final class RetryChannel {
  /** A proxy can call any number of methods. Past this, their routes are worked out each time. */
  private static final int MOST_ROUTES = 4096;

  private final Service service;
  private final RetrySettings settings;
  private final Tokens tokens;
  private final LiveConfig config;
  private final boolean nativeRetryIsOff;
  private final AtomicLong bufferedBytes = new AtomicLong();
  private final Map<String, RetryRoute> routes = new ConcurrentHashMap<>();
  private final AtomicBoolean published = new AtomicBoolean();

  @SuppressWarnings("ModifiedButNotUsed") // Keeps the gauges alive for as long as the channel.
  private final List<Gauge> gauges = new CopyOnWriteArrayList<>();

  /** Takes over the retries of {@code builder}, which is null if a framework owns it. */
  public RetryChannel(
      Service service,
      RetrySettings settings,
      Tokens tokens,
      @Nullable ManagedChannelBuilder<?> builder) {
    this.service = service;
    this.settings = settings;
    this.tokens = tokens;
    this.config = new LiveConfig(settings.configs(), service.events());
    this.nativeRetryIsOff = builder != null;
    if (builder != null) {
      NativeRetry.handOver(builder, config.last());
      settings.resolverScheme().ifPresent(scheme -> ResolverTap.install(builder, scheme, config));
    } else if (settings.resolverScheme().isPresent()) {
      throw new IllegalArgumentException(
          "followingResolver needs the channel's builder: use configure(builder, settings)");
    }
  }

  /** Returns how {@code method} is called under the config now in force. */
  public RetryRoute route(MethodDescriptor<?, ?> method, Channel next) {
    if (!published.get() && !published.getAndSet(true)) {
      publishGauges(next.authority());
    }
    LiveConfig.Version version = config.current();
    String name = method.getFullMethodName();
    RetryRoute known = routes.get(name);
    if (known != null && known.isUnder(version)) {
      return known;
    }
    RetryRoute route =
        new RetryRoute(
            this, version, name, known == null ? Decider.newLatencies() : known.latency());
    if (known != null || routes.size() < MOST_ROUTES) {
      routes.put(name, route);
      service.audit().called(name, version.config());
    }
    return route;
  }

  Tokens tokens() {
    return tokens;
  }

  <Q> Replay<Q> newReplay() {
    return new Replay<>(bufferedBytes, settings.perCallBuffer(), settings.perChannelBuffer());
  }

  boolean nativeRetryIsOff() {
    return nativeRetryIsOff;
  }

  private void publishGauges(String target) {
    gauges.add(
        service
            .events()
            .gauge(
                Gauge.Kind.RETRY_TOKENS,
                service.name(),
                target,
                () -> tokens.level(service.now())));
    gauges.add(
        service
            .events()
            .gauge(Gauge.Kind.BUFFERED_BYTES, service.name(), target, bufferedBytes::doubleValue));
  }
}
