package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ListenerTest {
  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  @ParameterizedTest
  @EnumSource
  void aListenerThatThrowsErrorsChangesNothing(Transport transport) {
    BudgetListener broken =
        (BudgetListener)
            java.lang.reflect.Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {BudgetListener.class},
                (proxy, method, args) -> {
                  throw new AssertionError("thrown on purpose");
                });
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders").addListener(broken).addListener(rig.heard).build();
    store.script = call -> (call.number == 1 ? fails(call) : (Runnable) call::succeed).run();
    Channel channel =
        rig.channel(
            rig.server(transport, budgets::configure, store.service()),
            builder -> budgets.configure(builder, Configs.retrying(2, 1)));

    String answer = ClientCalls.blockingUnaryCall(channel, Methods.GET, CallOptions.DEFAULT, "");

    assertThat(answer).isEqualTo("answer 2");
    assertThat(rig.heard.ended).hasSize(3);
  }

  private static Runnable fails(Backend.Served call) {
    return () -> call.fail(Status.UNAVAILABLE);
  }

  @Test
  void hopsTellWhatWasReceivedKeptAndGranted() {
    DeadlineBudgets orders =
        rig.virtualBudgets("orders")
            .outbound("shop.Store/Get", HopPolicy.defaults().withCap(ofMillis(50)))
            .build();
    Channel toStore = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Backend handler = new Backend();
    handler.script = served -> Reply.get(toStore, CallOptions.DEFAULT);

    Reply.get(
        rig.virtualChannel(rig.virtualServer(orders::configure, handler.service())),
        rig.within(270));

    Hop inbound = rig.heard.started.get(0);
    Hop outbound = rig.heard.started.get(1);
    assertThat(inbound.budget()).contains(ofMillis(270));
    assertThat(inbound.reserve()).isEqualTo(ofMillis(27));
    assertThat(inbound.label()).isEqualTo("other");
    assertThat(outbound.parent()).containsSame(inbound);
    assertThat(outbound.inherited()).contains(ofMillis(270));
    assertThat(outbound.budget()).contains(ofMillis(50));
    assertThat(outbound.limit()).contains(Limit.CAP);
    assertThat(outbound.label()).isEqualTo("shop.Store/Get");
  }

  @Test
  void theLibrarysThreadsAreDaemons() throws Exception {
    DeadlineBudgets orders = DeadlineBudgets.builder("orders").build();
    CompletableFuture<Thread> timer = new CompletableFuture<>();

    try (Budget.Scope job = orders.open("job", ofMillis(200))) {
      Context.current().addListener(c -> timer.complete(Thread.currentThread()), Runnable::run);
      Thread fired = timer.get();
      // On a stalled machine the time is up before the listener is added, which then runs here.
      assertThat(fired.isDaemon() || fired == Thread.currentThread()).isTrue();
    }
  }
}
