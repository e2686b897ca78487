package io.deadlinebudget.steering;

import static io.deadlinebudget.steering.Cluster.call;
import static io.deadlinebudget.steering.Cluster.eventually;
import static io.deadlinebudget.steering.Cluster.reach;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.steering.Cluster.Replica;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The policy on Netty, beneath the library's retries and hedges. */
class WrappedChannelTest {
  private static final String NO_POLICY = "'timeout':'60s'";

  @RegisterExtension final Rig rig = new Rig();

  private final Cluster cluster = new Cluster(rig, 3);
  private final Replica first = cluster.replica(0);

  private ManagedChannel connected(DeadlineBudgets.Builder budgets, String json) {
    ManagedChannel channel =
        cluster.channel(builder -> budgets.build().wrap(builder, ServiceConfig.parse(json)));
    reach(channel, cluster.replicas());
    return channel;
  }

  private ManagedChannel steered(String entry) {
    return connected(
        rig.budgets("orders").retryBudget(RetryBudget.unlimited()),
        Configs.forAll(entry, "," + Cluster.STEERING));
  }

  private static long attemptsOf(String request, Replica replica) {
    return replica.backend().calls.stream().filter(s -> s.messages.contains(request)).count();
  }

  private List<Reply> callTogether(ManagedChannel channel, int calls) {
    return IntStream.range(0, calls)
        .mapToObj(i -> Reply.open(channel, Methods.GET, CallOptions.DEFAULT).finish("call " + i))
        .toList();
  }

  private void assertEachCallTriedEachReplicaOnce(int calls) {
    for (int i = 0; i < calls; i++) {
      for (Replica replica : cluster.replicas()) {
        eventuallyOnce("call " + i, replica);
      }
    }
  }

  private static void eventuallyOnce(String request, Replica replica) {
    eventually(() -> attemptsOf(request, replica) > 0);
    assertThat(attemptsOf(request, replica)).isOne();
  }

  @Test
  void eachRetryGoesToAReplicaThatTheCallHasNotTried() {
    ManagedChannel channel = steered(Configs.retryPolicy(3, 1, ""));
    for (Replica replica : cluster.replicas()) {
      replica.backend().script = served -> served.fail(Status.UNAVAILABLE);
    }
    assertThat(callTogether(channel, 30)).allMatch(reply -> reply.code() == Code.UNAVAILABLE);
    assertEachCallTriedEachReplicaOnce(30);
  }

  @Test
  void soDoesEachHedge() {
    ManagedChannel channel = steered(Configs.hedgingPolicy(3, 20));
    cluster.replicas().forEach(replica -> replica.backend().script = served -> {});
    callTogether(channel, 30);
    assertEachCallTriedEachReplicaOnce(30);
  }

  @Test
  void aCallThatHasTriedEveryReplicaStillGetsItsRetries() {
    ManagedChannel channel = steered(Configs.retryPolicy(5, 1, ""));
    for (Replica replica : cluster.replicas()) {
      replica.backend().script = served -> served.fail(Status.UNAVAILABLE);
    }
    assertThat(callTogether(channel, 1).get(0).code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(cluster.replicas().stream().mapToLong(each -> attemptsOf("call 0", each)).sum())
        .isEqualTo(5);
  }

  @Test
  void hedgesWithinTheDefaultRetryBudgetSaveEveryCallFromAFrozenReplica() {
    String json = Configs.forAll(Configs.hedgingPolicy(2, 200), "," + Cluster.STEERING);
    ManagedChannel channel = connected(rig.budgets("orders"), json);
    first.backend().script = served -> {};
    assertThat(Stream.generate(() -> call(channel)).limit(100)).containsOnly(Code.OK);
  }

  @ParameterizedTest
  @EnumSource(names = {"MINIMUM", "OVERLOAD"})
  void aQuickRefusalByOneReplicaDoesNotEndAHedgedCall(Limit limit) {
    ManagedChannel channel = steered(Configs.hedgingPolicy(2, 10_000));
    Verdict verdict =
        Verdict.of("store", "shop.Store/Get", limit, Duration.ofMillis(500))
            .withStage(Verdict.Stage.NOT_STARTED);
    Status status = limit == Limit.MINIMUM ? Status.DEADLINE_EXCEEDED : Status.RESOURCE_EXHAUSTED;
    first.backend().script =
        served -> {
          Metadata trailers = new Metadata();
          verdict.writeTo(trailers);
          served.call.close(status, trailers);
        };
    int before = first.calls();
    eventually(
        () -> {
          assertThat(call(channel)).isEqualTo(Code.OK);
          return first.calls() >= before + 3;
        });
  }

  @Test
  void listenersHearHowManyReplicasAreConnectedAndAvoided() {
    ManagedChannel channel = steered(NO_POLICY);
    assertThat(rig.heard.level(Gauge.Kind.REPLICAS)).isEqualTo(3);
    eventually(() -> call(channel) == Code.OK && avoided() == 0);

    first.backend().script = served -> served.fail(Status.UNAVAILABLE);
    eventually(() -> call(channel) != Code.OK && avoided() == 1);
    first.backend().script = Backend.Served::succeed;
    eventually(() -> call(channel) == Code.OK && avoided() == 0);

    channel.enterIdle();
    reach(channel, cluster.replicas());
    assertThat(rig.heard.level(Gauge.Kind.REPLICAS)).isEqualTo(3);
    assertThat(rig.heard.gauges)
        .filteredOn(gauge -> gauge.kind() == Gauge.Kind.REPLICAS_AVOIDED)
        .singleElement()
        .satisfies(gauge -> assertThat(gauge.target()).contains("localhost"));

    channel.shutdownNow();
    eventually(() -> rig.heard.level(Gauge.Kind.REPLICAS) == 0);
  }

  @Test
  void anotherPolicyHasNoSuchGauges() {
    String json = Configs.forAll(NO_POLICY, ",'loadBalancingPolicy':'round_robin'");
    connected(rig.budgets("orders"), json);
    assertThat(rig.heard.gauges)
        .extracting(Gauge::kind)
        .doesNotContain(Gauge.Kind.REPLICAS, Gauge.Kind.REPLICAS_AVOIDED);
  }

  private double avoided() {
    return rig.heard.level(Gauge.Kind.REPLICAS_AVOIDED);
  }
}
