package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Connections that are cut, refused, drained and late end a call as they do with native retry. */
class DifferentialConnectionsTest extends NettyRetries {
  private static final String TWO_MIB = "x".repeat(2 << 20);

  @ParameterizedTest
  @CsvSource({
    "STOCK, 100, false",
    "CONFIGURED, 100, false",
    "CONFIGURED, 100, true",
    "WRAPPED, 1000, false"
  })
  void callsThatLoseTheirConnectionAllSucceed(Client client, int calls, boolean hedged) {
    Relay relay = relay();
    String json = hedged ? Configs.forAll(Configs.hedgingPolicy(2, 60_000), "") : retrying(2, 10);
    CountDownLatch arrived = new CountDownLatch(calls);
    store.script = call -> arrived.countDown();
    List<Reply> replies =
        getMany(open(client, to(relay.address()), json), CallOptions.DEFAULT, calls);
    Handlers.await(arrived);

    store.script = Backend.Served::succeed;
    relay.cut();

    assertThat(replies).extracting(Reply::code).containsOnly(Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void callsDuringARestartAllSucceed(Client client) {
    Relay relay = relay();
    ManagedChannel channel = open(client, to(relay.address()), retrying(5, 200));
    warmUp(channel);
    CountDownLatch noticed = new CountDownLatch(1);
    channel.notifyWhenStateChanged(ConnectivityState.READY, noticed::countDown);
    relay.down();
    Handlers.await(noticed);
    CountDownLatch failed = new CountDownLatch(100);
    List<Reply> replies = getMany(channel, countingCloses(failed), 100);
    Handlers.await(failed);

    relay.up();
    channel.resetConnectBackoff();

    assertThat(replies).extracting(Reply::code).containsOnly(Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aRefusedConnectionUsesUpEveryAttempt(Client client) {
    Relay relay = relay();
    relay.down();
    CountDownLatch attempts = new CountDownLatch(1000);

    List<Reply> replies =
        getMany(open(client, to(relay.address()), retrying(3, 1)), countingCloses(attempts), 50);

    assertThat(replies).extracting(Reply::code).containsOnly(Code.UNAVAILABLE);
    assertThat(1000 - attempts.getCount()).isEqualTo(3 * 50);
  }

  @ParameterizedTest
  @EnumSource
  void hedgesOfARefusedCallAreSpreadOutByTheirDelay(Client client) {
    Relay relay = relay();
    relay.down();
    ManagedChannel channel =
        open(client, to(relay.address()), Configs.forAll(Configs.hedgingPolicy(5, 300), ""));
    store.script = Backend.Served::succeed;
    CountDownLatch refused = new CountDownLatch(1);
    Reply reply = Reply.get(channel, countingCloses(refused));
    Handlers.await(refused);

    relay.up();
    channel.resetConnectBackoff();

    assertThat(reply.code()).isEqualTo(Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aGoAwayLetsACallFinishAndSendsTheNextOneElsewhere(Client client) {
    Backend spare = new Backend();
    spare.script = Backend.Served::succeed;
    PushingResolver resolver = new PushingResolver(rig, server, serve(spare));
    resolver.onStart = () -> resolver.push(null);
    Channel channel = open(client, toResolver(), retrying(5, 50));
    CountDownLatch arrived = new CountDownLatch(1);
    store.script = call -> arrived.countDown();
    Reply first = get(channel);
    Handlers.await(arrived);

    server.shutdown();
    store.script = call -> call.fail(DB_DOWN);

    assertThat(get(channel).code()).isEqualTo(Code.OK);
    store.call(1).succeed();
    assertThat(first.code()).isEqualTo(Code.OK);
    assertThat(spare.calls).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource
  void anAttemptsTimeoutDoesNotRunWhileItWaitsForReady(Client client) throws Exception {
    Relay relay = relay();
    relay.down();
    String policy = Configs.retryPolicy(2, 1, ",'perAttemptRecvTimeout':'0.15s'");
    String json = Configs.forAll(policy + ",'waitForReady':true,'timeout':'20s'", "");
    ManagedChannel channel = open(client, to(relay.address()), json);
    warmUp(open(toServer()));
    Reply reply = get(channel);

    Thread.sleep(400);
    assertThat(reply.isClosed()).isFalse();
    relay.up();
    channel.resetConnectBackoff();

    assertThat(reply.code()).isEqualTo(Code.OK);
  }

  @ParameterizedTest
  @EnumSource
  void aLargeRequestThatNeverLeftIsRetried(Client client) {
    Relay relay = relay();
    relay.down();
    ManagedChannel channel = open(client, to(relay.address()), retrying(5, 200));
    store.script = Backend.Served::succeed;
    CountDownLatch refused = new CountDownLatch(1);
    Reply reply = Reply.open(channel, Methods.GET, countingCloses(refused)).finish(TWO_MIB);
    Handlers.await(refused);

    relay.up();
    channel.resetConnectBackoff();

    assertThat(reply.code()).isEqualTo(Code.OK);
    assertThat(store.call(1).messages.get(0).length()).isEqualTo(TWO_MIB.length());
  }

  @ParameterizedTest
  @EnumSource
  void aLargeRequestThatWasSentIsNotRetriedAndOursSaysWhy(Client client) {
    failNext(1);
    Channel channel = open(client, toServer(), retrying(3, 1));

    Status status = Reply.open(channel, Methods.GET, CallOptions.DEFAULT).finish(TWO_MIB).status();

    assertThat(status.getCode()).isEqualTo(Code.UNAVAILABLE);
    assertThat(status.getDescription())
        .startsWith("db down")
        .endsWith(client == Client.STOCK ? "db down" : "did not fit the retry buffer");
  }

  @ParameterizedTest
  @EnumSource
  void aLargeRequestThatCompressesToLittleIsRetried(Client client) {
    failNext(1);
    Channel channel = open(client, toServer(), retrying(3, 1));
    CallOptions gzip = CallOptions.DEFAULT.withCompression("gzip");

    assertThat(Reply.open(channel, Methods.GET, gzip).finish(TWO_MIB).code()).isEqualTo(Code.OK);
  }
}
