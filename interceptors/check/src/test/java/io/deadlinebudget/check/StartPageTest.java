package io.deadlinebudget.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.check.advice.Advisor;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.BindableService;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.Status;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The steps of docs/start-grpc.md. */
class StartPageTest {

  @Test
  void theAdviceFromObservingCanBeEnforced(@TempDir Path folder) throws IOException {
    String name = InProcessServerBuilder.generateName();
    ServerBuilder<?> serverBuilder = InProcessServerBuilder.forName(name).directExecutor();
    ManagedChannelBuilder<?> channelBuilder = InProcessChannelBuilder.forName(name);
    Backend backend = new Backend();
    backend.script = Backend.Served::succeed;
    BindableService orders = backend::service;
    Path file = folder.resolve("orders.json");

    Advisor advisor = new Advisor();
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders")
            .mode(Mode.OBSERVE)
            .addListener(advisor)
            .logVerdicts(true)
            .build();
    Server server = budgets.configure(serverBuilder).addService(orders).build().start();
    ManagedChannel store = budgets.wrap(channelBuilder).build();
    try {
      for (int call = 0; call < 300; call++) {
        assertThat(Reply.get(store, CallOptions.DEFAULT).code()).isEqualTo(Status.Code.OK);
      }
    } finally {
      store.shutdownNow();
      server.shutdownNow();
    }

    Files.writeString(file, advisor.advice("orders").policy().toJson());

    budgets.update(BudgetPolicy.read(file));
    budgets.setMode(Mode.ENFORCE);

    assertThat(advisor.advice("orders").hops()).isNotEmpty();
    assertThat(budgets.policy().toJson()).contains("shop.Store/Get").doesNotContain("observe");
  }
}
