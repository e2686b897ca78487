package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.internal.retry.Throttle;
import io.deadlinebudget.internal.runtime.Events;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The service config in force on one channel: the resolver's, or else the supplier's. Lock-free.
 */
final class LiveConfig {
  private static final Logger logger = Logger.getLogger(LiveConfig.class.getName());

  /** A config and its throttle, which outlives it if the next config throttles alike. */
  record Version(ServiceConfig config, @Nullable Throttle throttle) {
    static Version of(ServiceConfig config) {
      return new Version(config, config.throttling().map(Throttle::new).orElse(null));
    }

    Version next(ServiceConfig next) {
      return next.throttling().equals(config.throttling()) ? new Version(next, throttle) : of(next);
    }
  }

  private final Supplier<ServiceConfig> supplier;
  private final Events events;
  private final AtomicReference<Version> version;
  private final AtomicBoolean supplierFailing = new AtomicBoolean();
  private volatile @Nullable ServiceConfig resolved;

  /** There is no good config to fall back on yet, so a supplier that fails now stops start-up. */
  LiveConfig(Supplier<ServiceConfig> supplier, Events events) {
    this.supplier = supplier;
    this.events = events;
    this.version = new AtomicReference<>(Version.of(supplied()));
  }

  /** Returns the config that was last in force, without asking for a newer one. */
  ServiceConfig last() {
    return Objects.requireNonNull(version.get()).config;
  }

  Version current() {
    Version last = Objects.requireNonNull(version.get());
    ServiceConfig config = resolved;
    if (config == null) {
      config = suppliedOr(last.config);
    }
    if (config.equals(last.config)) {
      return last;
    }
    Version next = last.next(config);
    version.compareAndSet(last, next);
    return next;
  }

  /** Takes the resolver's config, or its word that it has none. */
  void resolved(@Nullable ServiceConfig config) {
    resolved = config;
  }

  void refuse(Throwable cause) {
    logger.log(Level.WARNING, "A service config update is bad; the last good one stays", cause);
    events.tell(listener -> listener.onConfigRefused(cause));
  }

  private ServiceConfig supplied() {
    return Objects.requireNonNull(supplier.get(), "the service config supplier returned null");
  }

  /** Every call asks the supplier, so a run of failures is reported once. */
  private ServiceConfig suppliedOr(ServiceConfig lastGood) {
    try {
      ServiceConfig config = supplied();
      if (supplierFailing.get()) {
        supplierFailing.set(false);
      }
      return config;
    } catch (RuntimeException e) {
      if (!supplierFailing.getAndSet(true)) {
        refuse(e);
      }
      return lastGood;
    }
  }
}
