package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallCredentials;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** One bad replica loses no call that native retry or hedging would have saved. */
class DifferentialReplicasTest extends NettyRetries {
  private static final int CALLS = 100;
  private static final Metadata.Key<String> AUTHORIZATION = Backend.key("authorization");
  private static final CallCredentials TOKEN =
      new CallCredentials() {
        @Override
        public void applyRequestMetadata(RequestInfo info, Executor on, MetadataApplier applier) {
          applier.apply(Backend.metadata(AUTHORIZATION, "token"));
        }
      };

  /** Returns a channel that takes turns among the store and some replicas with another script. */
  private Channel fleet(Client client, int size, String policy, Consumer<Backend.Served> others) {
    List<Backend> replicas = Stream.generate(Backend::new).limit(size - 1).toList();
    PushingResolver resolver =
        new PushingResolver(
            rig,
            Stream.concat(Stream.of(server), replicas.stream().map(this::serve))
                .toArray(Server[]::new));
    resolver.onStart = () -> resolver.push(null);
    Channel channel = open(client, toResolver(), Configs.forAll(policy, ROUND_ROBIN));
    List<Backend> all = Stream.concat(Stream.of(store), replicas.stream()).toList();
    // A failure earns no tokens, so waiting for every connection leaves the budget as it was.
    all.forEach(replica -> replica.script = call -> call.fail(Status.INTERNAL));
    while (all.stream().anyMatch(replica -> replica.calls.isEmpty())) {
      assertThat(get(channel).code()).isEqualTo(Code.INTERNAL);
    }
    replicas.forEach(replica -> replica.script = others);
    return channel;
  }

  private static List<Code> oneAtATime(Channel channel) {
    return Stream.generate(() -> get(channel).code()).limit(CALLS).toList();
  }

  @ParameterizedTest
  @CsvSource({"STOCK, 2", "CONFIGURED, 2", "WRAPPED, 4"})
  void aFailingReplicaIsRetriedRound(Client client, int size) {
    Channel channel = fleet(client, size, Configs.retryPolicy(2, 1, ""), Backend.Served::succeed);
    store.script = call -> call.fail(DB_DOWN);

    assertThat(oneAtATime(channel)).containsOnly(Code.OK);
  }

  @ParameterizedTest
  @EnumSource(names = {"CONFIGURED", "WRAPPED"})
  void aRetryGoesToAnotherReplicaThoughOtherCallsTookTurnsDuringItsBackoff(Client client) {
    Queue<String> tokens = new ConcurrentLinkedQueue<>();
    Channel channel =
        fleet(
            client,
            2,
            Configs.retryPolicy(2, 1, ""),
            call -> {
              tokens.add(String.valueOf(call.headers.get(AUTHORIZATION)));
              call.succeed();
            });
    store.script = call -> call.fail(Status.INTERNAL);
    while (get(channel).code() != Code.OK) {
      // Once the healthy replica has answered, it is the store's turn.
    }
    tokens.clear();
    store.script = call -> call.fail(DB_DOWN, "200");
    CountDownLatch failed = new CountDownLatch(1);
    Reply retried = Reply.get(channel, countingCloses(failed).withCallCredentials(TOKEN));
    Handlers.await(failed);

    Reply other = get(channel);

    assertThat(List.of(retried.code(), other.code())).containsOnly(Code.OK);
    assertThat(tokens).containsOnlyOnce("token");
    assertThat(rig.heard.ended).allMatch(end -> end.outcome().attempts() <= 2);
  }

  @ParameterizedTest
  @CsvSource({"STOCK, 4", "CONFIGURED, 4", "WRAPPED, 2"})
  void aFailingReplicaIsHedgedRound(Client client, int size) {
    Channel channel = fleet(client, size, Configs.hedgingPolicy(2, 9000), Backend.Served::succeed);
    // Without a pushback, native hedging would wait out its delay.
    store.script = call -> call.fail(DB_DOWN, "0");

    assertThat(oneAtATime(channel)).containsOnly(Code.OK);
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "CONFIGURED"})
  void aRetryThatGetsAnApplicationsErrorHasSavedItsCallToo(Client client) {
    Channel channel =
        fleet(client, 2, Configs.retryPolicy(2, 1, ""), call -> call.fail(Status.NOT_FOUND));
    store.script = call -> call.fail(DB_DOWN);

    assertThat(oneAtATime(channel)).containsOnly(Code.NOT_FOUND);
  }

  @ParameterizedTest
  @CsvSource({
    "MINIMUM, DEADLINE_EXCEEDED",
    "OVERLOAD, RESOURCE_EXHAUSTED",
    "OVERLOAD, UNAVAILABLE"
  })
  void oneReplicasRefusalDoesNotEndAHedgedCall(Limit limit, Code code) {
    Channel channel =
        fleet(Client.CONFIGURED, 4, Configs.hedgingPolicy(2, 9000), Backend.Served::succeed);
    store.script =
        call -> {
          Metadata trailers = new Metadata();
          Verdict.of("store", "shop.Store/Get", limit, ofMillis(500))
              .withStage(Verdict.Stage.NOT_STARTED)
              .writeTo(trailers);
          call.call.close(code.toStatus(), trailers);
        };

    assertThat(oneAtATime(channel)).containsOnly(Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aReplicaThatForwardsItsOwnChannelsShutdownIsRetried(Client client) {
    store.script =
        call -> {
          failNext(0);
          call.fail(Status.UNAVAILABLE.withDescription("Channel shutdown invoked"));
        };

    assertThat(get(open(client, toServer(), retrying(2, 1))).code()).isEqualTo(Code.OK);
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "CONFIGURED"})
  void aQuickCallIsRetriedThoughItsMethodHasSlowOnes(Client client) throws Exception {
    Channel channel = open(client, toServer(), retrying(2, 1));
    CountDownLatch arrived = new CountDownLatch(8);
    store.script = call -> arrived.countDown();
    List<Reply> slow = getMany(channel, CallOptions.DEFAULT, 8);
    Handlers.await(arrived);
    Thread.sleep(800);
    store.calls.forEach(Backend.Served::succeed);
    assertThat(slow).extracting(Reply::code).containsOnly(Code.OK);

    failNext(1);

    assertThat(Reply.get(channel, within(750)).code()).isEqualTo(Code.OK);
  }
}
