package io.deadlinebudget.readme;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptor;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs the examples of the configuration and retry pages. */
class ManualTest {
  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  private Channel channel(Consumer<ManagedChannelBuilder<?>> setup) {
    store.script = call -> call.fail(Status.UNAVAILABLE);
    return rig.channel(rig.server(Transport.IN_PROCESS, b -> {}, store.service()), setup);
  }

  @Test
  void theServicesDefaultTimeoutFallsThroughToItsMethod() {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .reserve(Reserve.fixed(ofMillis(25)))
            .inbound(HopPolicy.defaults().withCap(ofSeconds(2)))
            .outbound("shop.Store", HopPolicy.defaults().withDefaultTimeout(ofSeconds(1)))
            .outbound("shop.Store/Get", HopPolicy.defaults().withMinimum(ofMillis(40)))
            .retryBudget(RetryBudget.defaults().withTokensPerSuccess(0.1))
            .build();
    Server silent = rig.server(Transport.IN_PROCESS, b -> {}, store.service());

    Reply reply = Reply.get(rig.channel(silent, budgets::configure), CallOptions.DEFAULT);

    assertThat(reply.verdict().budget()).isEqualTo(ofSeconds(1));
  }

  @Test
  void aLiveConfigTakesEffectWithTheNextCall() {
    DeadlineBudgets budgets = DeadlineBudgets.builder("orders").build();
    ServiceConfig initial = ServiceConfig.empty();

    Channel channel =
        channel(
            channelBuilder -> {
              AtomicReference<ServiceConfig> current = new AtomicReference<>(initial);
              RetrySettings retries = RetrySettings.live(current::get).withPerCallBuffer(4 << 20);
              budgets.configure(channelBuilder, retries);
              current.set(Configs.retrying(2, 1));
            });
    Reply.get(channel, CallOptions.DEFAULT).status();

    assertThat(store.calls).hasSize(2);
  }

  @Test
  void theInterceptorAloneRetries() {
    DeadlineBudgets budgets = DeadlineBudgets.builder("orders").build();
    ServiceConfig config = Configs.retrying(3, 1);

    ClientInterceptor forOneChannel = budgets.clientInterceptor(RetrySettings.of(config));
    Reply.get(channel(builder -> builder.intercept(forOneChannel)), CallOptions.DEFAULT).status();

    assertThat(store.calls).hasSize(3);
  }
}
