package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class VerdictLogTest {
  private static final Logger LOGGER = Logger.getLogger("io.deadlinebudget.verdicts");

  @RegisterExtension final Rig rig = new Rig();
  final List<String> lines = new CopyOnWriteArrayList<>();
  final DeadlineBudgets.Builder store =
      rig.virtualBudgets("store").inbound(HopPolicy.defaults().withCap(ofMillis(50)));

  @BeforeEach
  void captureLines() {
    LOGGER.setFilter(entry -> !lines.add(entry.getMessage()));
    rig.afterwards(() -> LOGGER.setFilter(null));
  }

  private Channel serve() {
    return rig.virtualChannel(rig.virtualServer(store.build()::configure, new Backend().service()));
  }

  private void timeOut(Channel channel) {
    Reply.get(channel, rig.within(100));
    rig.advance(100);
  }

  @Test
  void nothingIsLoggedUnlessAsked() {
    timeOut(serve());

    assertThat(lines).isEmpty();
  }

  @Test
  void anOutageGetsALineEveryTenSecondsWithTheCountOfTheRest() {
    store.logVerdicts(true);
    Channel channel = serve();
    for (int call = 0; call < 150; call++) {
      timeOut(channel);
    }

    assertThat(lines).hasSize(3);
    assertThat(lines.get(0)).startsWith("store logs its verdicts: mode=enforce");
    assertThat(lines.get(1))
        .contains("store inbound", "ended with verdict: service=store method=shop.Store/Get");
    assertThat(lines.get(2)).isEqualTo(lines.get(1) + "; 99 more since the last such line");
  }

  @Test
  void aSecondCauseIsNotHiddenByTheFirst() {
    Backend backend = new Backend();
    Server server =
        rig.virtualServer(store.logVerdicts(true).build()::configure, backend.service());
    Channel channel = rig.virtualChannel(server);

    for (String cause : List.of("query", "carrier", "query")) {
      String verdict = "service=below;method=" + cause + ";limit=cap;budget_us=5;spent_us=5";
      Metadata trailers = Backend.metadata(Backend.key("deadline-budget-verdict"), verdict);
      backend.script = served -> served.call.close(Status.DEADLINE_EXCEEDED, trailers);
      Reply.get(channel, rig.within(100));
    }

    assertThat(lines).hasSize(3);
    assertThat(lines.get(1)).contains("method=query");
    assertThat(lines.get(2)).contains("method=carrier");
  }

  @Test
  void anObservedVerdictSaysSo() {
    store.logVerdicts(true).mode(Mode.OBSERVE);
    timeOut(serve());

    assertThat(lines).last().asString().contains("would have ended with", "limit=cap");
  }

  @Test
  void namesWithoutEndStayOnOneLineAndShareALimit() {
    DeadlineBudgets budgets = store.logVerdicts(true).build();
    for (int id = 0; id < 1000; id++) {
      try (Budget.Scope entry = budgets.open("/orders/\n" + id, ofMillis(1))) {
        rig.advance(1);
      }
    }

    assertThat(lines).hasSize(1 + 100 + 1).noneMatch(line -> line.contains("\n"));
  }
}
