package io.deadlinebudget.steering;

import static io.deadlinebudget.steering.Cluster.call;
import static io.deadlinebudget.steering.Cluster.eventually;
import static io.deadlinebudget.steering.Cluster.reach;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.steering.Cluster.Replica;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The policy on Netty, on a channel that has nothing else of the library. */
class StockChannelTest {
  @RegisterExtension final Rig rig = new Rig();

  private final Cluster cluster = new Cluster(rig, 3);
  private final Replica first = cluster.replica(0);

  private ManagedChannel channel(String more) {
    String json = "{" + Cluster.STEERING + more.replace('\'', '"') + "}";
    return cluster.channel(builder -> builder.defaultServiceConfig(Configs.stock(json)));
  }

  private ManagedChannel connected() {
    ManagedChannel channel = channel("");
    reach(channel, cluster.replicas());
    return channel;
  }

  /**
   * Returns whether so many calls in a row succeed without one of them going to {@code replica}.
   */
  private static boolean bypass(ManagedChannel channel, Replica replica) {
    int before = replica.calls();
    return Stream.generate(() -> call(channel)).limit(10).allMatch(Code.OK::equals)
        && replica.calls() == before;
  }

  @Test
  void aFailingReplicaIsAvoidedAndGetsCallsAgainOnceHealed() {
    ManagedChannel channel = connected();
    first.backend().script = served -> served.fail(Status.UNAVAILABLE);
    eventually(() -> bypass(channel, first));

    first.backend().script = Backend.Served::succeed;
    eventually(
        () -> {
          int before = first.calls();
          return !bypass(channel, first) && first.calls() - before >= 3;
        });
  }

  @Test
  void aFrozenReplicaIsAvoidedThoughNoneOfItsCallsEnds() {
    ManagedChannel channel = connected();
    first.backend().script = served -> {};
    List<Reply> replies = new ArrayList<>();
    int before = first.calls();
    for (int i = 0; i < 150; i++) {
      int held = first.calls();
      Reply reply = Reply.get(channel, CallOptions.DEFAULT);
      eventually(() -> reply.isClosed() || first.calls() > held);
      replies.add(reply);
    }
    assertThat(first.calls() - before).isBetween(2, 35);
    assertThat(replies).filteredOn(Reply::isClosed).allMatch(reply -> reply.code() == Code.OK);
  }

  @Test
  void aFrozenReplicaIsAvoidedByStreamsThatTimeOut() {
    ManagedChannel channel = connected();
    first.backend().script = served -> {};
    eventually(
        () ->
            Stream.generate(() -> CallOptions.DEFAULT.withDeadlineAfter(100, MILLISECONDS))
                .limit(10)
                .allMatch(o -> Reply.open(channel, Methods.LIST, o).finish("").code() == Code.OK));
  }

  @Test
  void whenAllReplicasFailCallsStillReachEachOfThem() {
    ManagedChannel channel = connected();
    for (Replica replica : cluster.replicas()) {
      replica.backend().calls.clear();
      replica.backend().script = served -> served.fail(Status.INTERNAL);
    }
    assertThat(Stream.generate(() -> call(channel)).limit(90)).containsOnly(Code.INTERNAL);
    assertThat(cluster.replicas()).allMatch(replica -> replica.calls() >= 15);
  }

  @Test
  void streamsAreSpreadEvenlyAndLiveOnWhileTheirReplicaIsAvoided() {
    ManagedChannel channel = channel("");
    for (Replica replica : cluster.replicas()) {
      eventually(
          () ->
              Reply.open(channel, Methods.LIST, CallOptions.DEFAULT).finish("").code() == Code.OK
                  && replica.calls() > 0);
    }
    cluster.replicas().forEach(replica -> replica.backend().calls.clear());
    List<Reply> chats =
        Stream.generate(() -> Reply.open(channel, Methods.CHAT, CallOptions.DEFAULT))
            .limit(9)
            .toList();
    eventually(() -> cluster.replicas().stream().allMatch(replica -> replica.calls() == 3));

    first.backend().script = served -> served.fail(Status.UNAVAILABLE);
    eventually(() -> bypass(channel, first));
    first.backend().script = Backend.Served::succeed;
    assertThat(chats).allMatch(chat -> chat.finish("one", "two").code() == Code.OK);
    assertThat(first.backend().call(1).messages).containsExactly("one", "two");
  }

  @Test
  void theResolverAddsAndRemovesReplicas() {
    cluster.list(first, cluster.replica(1));
    ManagedChannel channel = channel("");
    reach(channel, List.of(first, cluster.replica(1)));
    assertThat(cluster.replica(2).calls()).isZero();

    cluster.list(cluster.replica(1), cluster.replica(2));
    reach(channel, List.of(cluster.replica(1), cluster.replica(2)));
    assertThat(bypass(channel, first)).isTrue();
  }

  @Test
  void aFailedLookupKeepsTheConnectedReplicas() {
    ManagedChannel channel = connected();
    cluster.failLookup();
    assertThat(call(channel)).isEqualTo(Code.OK);
    reach(channel, cluster.replicas());
  }

  @Test
  void withNoAddressACallFailsUnlessItWaitsForOne() {
    cluster.list();
    ManagedChannel channel = channel("");
    assertThat(call(channel)).isEqualTo(Code.UNAVAILABLE);

    Reply patient = Reply.get(channel, CallOptions.DEFAULT.withWaitForReady());
    cluster.list(first);
    assertThat(patient.code()).isEqualTo(Code.OK);
  }

  @Test
  void aReplicaThatFailsItsHealthCheckGetsNoCallsUntilItPasses() {
    ManagedChannel channel = channel(", 'healthCheckConfig': {'serviceName': ''}");
    first.health().setStatus("", ServingStatus.NOT_SERVING);
    reach(channel, cluster.replicas().subList(1, 3));
    assertThat(bypass(channel, first)).isTrue();
    assertThat(first.calls()).isZero();

    first.health().setStatus("", ServingStatus.SERVING);
    reach(channel, cluster.replicas());

    cluster.replicas().forEach(each -> each.health().setStatus("", ServingStatus.NOT_SERVING));
    eventually(() -> call(channel) == Code.UNAVAILABLE);
  }

  @Test
  void replicasThatStopAreLeftAndTheChannelFailsWithTheLast() {
    ManagedChannel channel = connected();
    first.server().shutdownNow();
    eventually(() -> bypass(channel, first));

    cluster.replicas().forEach(replica -> replica.server().shutdownNow());
    eventually(() -> channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE);
    assertThat(call(channel)).isEqualTo(Code.UNAVAILABLE);
  }

  @Test
  void theChannelComesBackFromBeingIdle() {
    ManagedChannel channel = connected();
    channel.enterIdle();
    reach(channel, cluster.replicas());
  }

  @Test
  void aBuilderCanNameThePolicyWithNoServiceConfig() {
    ManagedChannel channel =
        cluster.channel(builder -> builder.defaultLoadBalancingPolicy("deadline_budget"));
    reach(channel, cluster.replicas());
    first.backend().script = served -> served.fail(Status.UNAVAILABLE);
    eventually(() -> bypass(channel, first));
  }
}
