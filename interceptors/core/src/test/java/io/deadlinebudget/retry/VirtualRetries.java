package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Rig;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.inprocess.InProcessChannelBuilder;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A client with the retry wrapper and a scripted stock server, in virtual time. */
abstract class VirtualRetries {
  static final Status DB_DOWN = Status.UNAVAILABLE.withDescription("db down");

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final DeadlineBudgets.Builder settings = rig.virtualBudgets("orders");

  ManagedChannel channel(ServiceConfig config) {
    return channel(RetrySettings.of(config));
  }

  ManagedChannel channel(RetrySettings retries) {
    DeadlineBudgets budgets = settings.build();
    return rig.virtualChannel(
        rig.virtualServer(store.service()), builder -> budgets.configure(builder, retries));
  }

  /** Returns a channel whose calls can see its shutdown. */
  ManagedChannel wrapped(ServiceConfig config) {
    InProcessChannelBuilder builder =
        InProcessChannelBuilder.forAddress(
                rig.virtualServer(store.service()).getListenSockets().get(0))
            .directExecutor()
            .scheduledExecutorService(rig.time.scheduler())
            .idleTimeout(30, TimeUnit.DAYS);
    return rig.open(settings.build().wrap(builder, config), unchanged -> {});
  }

  double tokens() {
    return rig.heard.level(Gauge.Kind.RETRY_TOKENS);
  }

  /** Checks that the ended calls have left nothing behind. */
  void assertNothingIsLeft() {
    assertThat(rig.time.pendingTimers()).isZero();
    assertThat(rig.heard.level(Gauge.Kind.BUFFERED_BYTES)).isZero();
  }
}
