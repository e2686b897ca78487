package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A request's priority and cohort travel with every call that is made for it. */
class PriorityHeadersTest {
  private static final Metadata.Key<String> PRIORITY = Backend.key("deadline-budget-priority");
  private static final Metadata.Key<String> CALLER = Backend.key("deadline-budget-caller");
  private static final HopPolicy LOW = HopPolicy.defaults().withPriority(Priority.LOW);

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  private Channel toStore(Transport transport, DeadlineBudgets budgets) {
    store.script = Backend.Served::succeed;
    return rig.channel(rig.server(transport, b -> {}, store.service()), budgets::configure);
  }

  private static void call(Channel channel, Metadata headers) {
    Reply reply = Reply.start(channel, Methods.GET, CallOptions.DEFAULT, headers);
    reply.call.request(1);
    assertThat(reply.finish("request").code()).isEqualTo(Status.Code.OK);
  }

  /** Sends a request through a service that calls the store twice, and returns what it sent on. */
  private String passedOn(Transport transport, DeadlineBudgets.Builder settings, String... sent) {
    DeadlineBudgets orders = settings.build();
    Channel toStore = toStore(transport, orders);
    Server server =
        rig.server(
            transport,
            orders::configure,
            Handlers.answering(
                request -> {
                  call(toStore, new Metadata());
                  call(toStore, new Metadata());
                  return "done";
                }));
    store.calls.clear();
    call(rig.channel(server), Backend.metadata(PRIORITY, sent));
    assertThat(store.call(1).headers.getAll(CALLER)).containsExactly("orders");
    assertThat(store.call(2).headers.get(PRIORITY)).isEqualTo(store.call(1).headers.get(PRIORITY));
    return store.call(1).headers.get(PRIORITY);
  }

  @ParameterizedTest
  @EnumSource
  void theCallersPriorityAndCohortAreInherited(Transport transport) {
    assertThat(passedOn(transport, rig.budgets("orders").inbound(LOW), "critical;127"))
        .isEqualTo("critical;127");
    assertThat(rig.heard.started).extracting(Hop::priority).containsOnly(Priority.CRITICAL);
  }

  @Test
  void theFirstHopTakesItsPolicysPriorityOrNormalAndDrawsACohort() {
    assertThat(passedOn(Transport.IN_PROCESS, rig.budgets("orders"))).matches("normal;[0-9]+");
    assertThat(passedOn(Transport.IN_PROCESS, rig.budgets("orders").inbound("shop.Store", LOW)))
        .matches("low;[0-9]+");
    assertThat(passedOn(Transport.IN_PROCESS, rig.budgets("orders"), "background"))
        .matches("background;[0-9]+");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "urgent",
        "CRITICAL",
        "critical;128",
        "critical;-1",
        "critical;",
        "critical;1;2",
        ";5"
      })
  void aBadHeaderReadsAsAbsent(String sent) {
    assertThat(passedOn(Transport.IN_PROCESS, rig.budgets("orders"), sent)).startsWith("normal;");
  }

  @Test
  void anEdgeIgnoresThePriorityThatAnOutsiderClaims() {
    assertThat(passedOn(Transport.IN_PROCESS, rig.budgets("orders").edge(true), "critical;0"))
        .startsWith("normal;");
  }

  @Test
  void anOutboundPolicyChangesThePriorityAndKeepsTheCohort() {
    assertThat(passedOn(Transport.IN_PROCESS, rig.budgets("orders").outbound(LOW), "critical;9"))
        .isEqualTo("low;9");
  }

  @Test
  void aScopeSetsThePriorityOfTheCallsWithinItAndOfWorkDetachedFromIt() {
    DeadlineBudgets jobs = rig.budgets("jobs").build();
    Channel channel = toStore(Transport.IN_PROCESS, jobs);

    try (Budget.Scope job = jobs.open("job", ofSeconds(30))) {
      try (Budget.Scope extras = Budget.current().open("extras", LOW);
          Budget.Scope later = Budget.current().detach("later", ofSeconds(30))) {
        call(channel, new Metadata());
      }
      call(channel, new Metadata());
    }

    assertThat(store.call(1).headers.get(PRIORITY)).startsWith("low;");
    assertThat(store.call(2).headers.get(PRIORITY)).startsWith("normal;");
  }

  @Test
  void aCallOutsideAnyRequestLeavesThePriorityToItsServer() {
    call(toStore(Transport.IN_PROCESS, rig.budgets("tool").build()), new Metadata());

    assertThat(store.call(1).headers.keys())
        .contains(CALLER.name())
        .doesNotContain(PRIORITY.name());
  }

  @Test
  void anExternalChannelSendsNeitherHeaderEvenIfTheyWereCopiedIn() {
    Metadata copied = Backend.metadata(PRIORITY, "critical;1");
    copied.put(CALLER, "gateway");

    call(toStore(Transport.NETTY, rig.budgets("orders").outbound(LOW).build().external()), copied);

    assertThat(store.call(1).headers.keys()).doesNotContain(PRIORITY.name(), CALLER.name());
  }

  @Test
  void requestsAreSpreadEvenlyOverTheCohorts() {
    DeadlineBudgets jobs = rig.virtualBudgets("jobs").build();
    store.script = Backend.Served::succeed;
    Channel channel = rig.virtualChannel(rig.virtualServer(store.service()), jobs::configure);

    for (int request = 0; request < 1280; request++) {
      try (Budget.Scope job = jobs.open("job", ofSeconds(1))) {
        call(channel, new Metadata());
      }
    }

    Map<String, Long> counts =
        store.calls.stream()
            .collect(
                Collectors.groupingBy(
                    served -> served.headers.get(PRIORITY), Collectors.counting()));
    assertThat(counts).hasSize(128);
    assertThat(counts.values()).allMatch(count -> count >= 8 && count <= 12);
  }

  @Test
  void aVerdictKeepsThePriorityThatWasShed() {
    Verdict shed =
        Verdict.of("store", "shop.Store/Get", Limit.OVERLOAD, ofMillis(5))
            .withPriority(Priority.LOW);

    assertThat(Verdict.from(shed.asException())).contains(shed);
    assertThat(shed.toString()).contains("limit=overload", "priority=low");
  }
}
