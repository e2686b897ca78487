package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ConnectivityState;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status.Code;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.MetadataUtils;
import java.net.InetAddress;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The channel's executor, interceptors, builder and shutdown act as they do with native retry. */
class DifferentialChannelTest extends NettyRetries {
  private static final Metadata.Key<String> TENANT = Backend.key("tenant");

  @ParameterizedTest
  @CsvSource({"STOCK, true", "CONFIGURED, true", "CONFIGURED, false"})
  void anAnswerThatWaitsForABusyExecutorRunsOnce(Client client, boolean hedged) throws Exception {
    String policy =
        hedged
            ? Configs.hedgingPolicy(3, 300)
            : Configs.retryPolicy(3, 1, ",'perAttemptRecvTimeout':'0.3s'");
    ExecutorService executor = Executors.newSingleThreadExecutor();
    rig.afterwards(executor::shutdownNow);
    warmUp(open(toServer()));
    Channel channel = open(client, toServer().executor(executor), Configs.forAll(policy, ""));
    warmUp(channel);
    CountDownLatch free = new CountDownLatch(1);
    executor.execute(() -> Handlers.await(free));

    Reply reply = get(channel);
    Thread.sleep(500);
    free.countDown();

    assertThat(reply.code()).isEqualTo(Code.OK);
    assertThat(store.calls).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource
  void everyAttemptHasTheHeaderThatAnInterceptorTookFromTheCallersThread(Client client) {
    ThreadLocal<String> tenant = new ThreadLocal<>();
    ClientInterceptor relaysTenant =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            Metadata headers =
                tenant.get() == null ? new Metadata() : Backend.metadata(TENANT, tenant.get());
            return MetadataUtils.newAttachHeadersInterceptor(headers)
                .interceptCall(method, options, next);
          }
        };
    Channel channel = open(client, toServer().intercept(relaysTenant), retrying(3, 1));
    failNext(2);

    tenant.set("acme");
    assertThat(get(channel).code()).isEqualTo(Code.OK);

    assertThat(store.calls)
        .hasSize(3)
        .allSatisfy(call -> assertThat(call.headers.getAll(TENANT)).containsExactly("acme"));
  }

  @ParameterizedTest
  @EnumSource
  void theResponseSaysHowManyAttemptsCameBefore(Client client) {
    failNext(2);
    Reply reply = get(open(client, toServer(), retrying(3, 1)));

    assertThat(reply.code()).isEqualTo(Code.OK);
    assertThat(reply.headers.getAll(Backend.PREVIOUS)).containsExactly("2");
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "WRAPPED"})
  void shutdownLetsACallUseItsAttemptsAndRefusesNewOnes(Client client) throws Exception {
    ManagedChannel channel = open(client, toServer(), retrying(3, 50));
    failNext(2);
    CountDownLatch failed = new CountDownLatch(1);
    Reply reply = Reply.get(channel, countingCloses(failed));
    Handlers.await(failed);

    channel.shutdown();

    assertThat(channel.isShutdown()).isTrue();
    assertThat(get(channel).status().getDescription()).isEqualTo("Channel shutdown invoked");
    assertThat(reply.code()).isEqualTo(Code.OK);
    assertThat(channel.awaitTermination(30, TimeUnit.SECONDS)).isTrue();
    assertThat(channel.getState(false)).isEqualTo(ConnectivityState.SHUTDOWN);
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "WRAPPED"})
  void shutdownNowEndsACallInItsBackoff(Client client) throws Exception {
    ManagedChannel channel = open(client, toServer(), retrying(3, 1));
    store.script = call -> call.fail(DB_DOWN, "3600000");
    CountDownLatch failed = new CountDownLatch(1);
    Reply reply = Reply.get(channel, countingCloses(failed).withDeadlineAfter(1, TimeUnit.DAYS));
    Handlers.await(failed);
    // gRPC's own retry misses a shutdown that comes before it has set its timer. A later answer on
    // the same connection shows that it has.
    store.script = call -> call.succeed();
    assertThat(Reply.get(channel, within(3_600_000)).code()).isEqualTo(Code.OK);

    channel.shutdownNow();

    assertThat(reply.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(channel.awaitTermination(30, TimeUnit.SECONDS)).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void shutdownNowEndsACallInFlightWithNoBackoff(Client client) {
    ManagedChannel channel = open(client, toServer(), retrying(3, 10_000));
    Reply reply = Reply.get(channel, within(3_600_000));
    store.call(1);

    channel.shutdownNow();

    assertThat(reply.status().getDescription()).isEqualTo("Channel shutdownNow invoked");
    assertThat(rig.heard.reasons()).doesNotContain(Reason.ALLOWED);
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "WRAPPED"})
  void aCancelledCallWhoseCallbacksNeverRunDoesNotKeepTheChannelOpen(Client client)
      throws Exception {
    ManagedChannel channel = open(client, toServer(), retrying(3, 1));
    warmUp(channel);
    store.script = call -> {};
    Reply reply = Reply.get(channel, CallOptions.DEFAULT.withExecutor(dropped -> {}));
    store.call(1);
    reply.call.cancel("left", null);

    assertThat(channel.shutdown().awaitTermination(20, TimeUnit.SECONDS)).isTrue();
    assertThat(rig.heard.level(Gauge.Kind.BUFFERED_BYTES)).isZero();
  }

  @Test
  void channelsOfOneWrappedBuilderShutDownApart() {
    ManagedChannelBuilder<?> builder = Client.WRAPPED.setUp(toServer(), budgets, retrying(3, 1));
    ManagedChannel first = open(builder);
    ManagedChannel second = open(builder);

    second.shutdownNow();

    assertThat(attemptsOnADeadStore(first)).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "WRAPPED"})
  void theBuildersOwnRetrySettingsAreHonoured(Client client) {
    String hedging = Configs.forAll(Configs.hedgingPolicy(5, 1), "");
    Function<String, ManagedChannelBuilder<?>> with =
        json -> client.setUp(toServer(), budgets, json);

    assertThat(
            Stream.<ManagedChannelBuilder<?>>of(
                    with.apply(retrying(4, 1)).disableRetry(),
                    with.apply(retrying(4, 1)).maxRetryAttempts(2),
                    with.apply(hedging).maxHedgedAttempts(3),
                    with.apply(retrying(4, 1)).perRpcBufferLimit(1),
                    with.apply(retrying(4, 1)).retryBufferSize(1),
                    with.apply("{}").defaultServiceConfig(Configs.stock(retrying(9, 1))),
                    with.apply("{}")
                        .defaultServiceConfig(Configs.stock(retrying(9, 1)))
                        .maxRetryAttempts(7))
                .map(builder -> attemptsOnADeadStore(open(builder))))
        .containsExactly(1, 2, 3, 1, 1, 5, 7);
  }

  @Test
  void anEarlierDefaultConfigStaysIfOursHasNothingForTheChannel() {
    String tiny = Configs.forAll("'maxResponseMessageBytes':1", "");
    failNext(0);

    Channel channel =
        open(
            Client.CONFIGURED,
            toServer().defaultServiceConfig(Configs.stock(tiny)),
            retrying(2, 1));

    assertThat(get(channel).code()).isEqualTo(Code.RESOURCE_EXHAUSTED);
  }

  @ParameterizedTest
  @EnumSource
  void buildersForAnAddressRetryAlike(Client client) {
    String host = InetAddress.getLoopbackAddress().getHostAddress();
    int port = server.getPort();
    ChannelCredentials plain = InsecureChannelCredentials.create();

    assertThat(
            Stream.<ManagedChannelBuilder<?>>of(
                    Grpc.newChannelBuilderForAddress(host, port, plain),
                    ManagedChannelBuilder.forAddress(host, port).usePlaintext(),
                    NettyChannelBuilder.forAddress(host, port, plain))
                .map(builder -> attemptsOnADeadStore(open(client, builder, retrying(3, 1)))))
        .containsOnly(3);
  }
}
