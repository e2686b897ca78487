package io.deadlinebudget.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Configs;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerInterceptors;
import io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.grpc.client.GrpcChannelFactory;

/** The options of a single channel, against a plain gRPC server on Netty. */
class ChannelOptionsTest {
  private static final String TARGET =
      "spring.grpc.client.channel.store.target=static://127.0.0.1:";
  private static final String STORE = "deadline-budget.channel.store.";

  private final Store store = new Store();
  private final List<String> headersSeen = new CopyOnWriteArrayList<>();
  private Server backend;
  private ApplicationContextRunner runner;

  @BeforeEach
  void start() throws IOException {
    ServerInterceptor noting =
        new ServerInterceptor() {
          @Override
          public <Q, A> ServerCall.Listener<Q> interceptCall(
              ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            headersSeen.addAll(headers.keys());
            return next.startCall(call, headers);
          }
        };
    backend =
        NettyServerBuilder.forAddress(
                new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0))
            .addService(ServerInterceptors.intercept(store, noting))
            .build()
            .start();
    runner =
        Runners.clientStarter()
            .withPropertyValues(
                TARGET + backend.getPort(), "deadline-budget.outbound.priority=low");
  }

  @AfterEach
  void stop() {
    backend.shutdownNow();
  }

  @ParameterizedTest
  @CsvSource({"false, true", "true, false"})
  void anExternalChannelSendsNoPriority(boolean external, boolean sent) {
    runner
        .withPropertyValues(STORE + "external=" + external)
        .run(context -> Calls.call(channel(context), Store.BUDGET, ""));

    assertThat(headersSeen.contains("deadline-budget-priority")).isEqualTo(sent);
  }

  @Test
  void nativeRetriesDrawOnTheRetryBudget() {
    runner
        .withPropertyValues(ChannelsTest.threeAttempts("store"))
        .withPropertyValues(ChannelsTest.tokens(2))
        .withPropertyValues(STORE + "native-retry=true", STORE + "per-call-buffer=1KB")
        .run(
            context -> {
              Channel channel = channel(context);
              Calls.failure(channel, Store.FAIL, "");
              assertThat(store.attempts).hasValue(3);
              Calls.failure(channel, Store.FAIL, "");
              assertThat(store.attempts).hasValue(3 + 1);
              assertThat(SettingsTest.warnings(context))
                  .singleElement()
                  .asString()
                  .startsWith(STORE + "per-call-buffer");
            });
  }

  @Test
  void theConnectTimeoutEndsTheWaitForAServerThatNeverGreets() throws IOException {
    try (ServerSocket silent =
        new ServerSocket(0, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
      runner
          .withPropertyValues(TARGET + silent.getLocalPort(), STORE + "connect-timeout=50ms")
          .run(
              context -> {
                ManagedChannel channel = channel(context);
                assertThat(
                        Verdict.from(Calls.failure(channel, Store.BUDGET, "")).map(Verdict::stage))
                    .hasValue(Verdict.Stage.CONNECTING);
                channel.shutdownNow();
              });
    }
  }

  @Test
  void aChannelThatFollowsItsResolverUsesItsOwnConfigWhileThatHasNone() {
    runner
        .withPropertyValues(ChannelsTest.threeAttempts("store"))
        .withPropertyValues(
            "spring.grpc.client.channel.store.target=dns:///127.0.0.1:" + backend.getPort(),
            STORE + "follow-resolver=dns")
        .run(context -> Calls.failure(channel(context), Store.FAIL, ""));

    assertThat(store.attempts).hasValue(3);
  }

  @Test
  void aChannelThatFollowsItsResolverPrefersItsConfigAndKeepsTheRetryBudget() {
    NameResolverProvider resolver =
        new Directory(
            backend.getListenSockets().get(0),
            Configs.stock(Configs.forAll(Configs.retryPolicy(5, 1, ""), "")));
    NameResolverRegistry.getDefaultRegistry().register(resolver);

    runner
        .withPropertyValues(ChannelsTest.threeAttempts("store"))
        .withPropertyValues(ChannelsTest.tokens(4))
        .withPropertyValues(
            "spring.grpc.client.channel.store.target=directory:///store",
            STORE + "follow-resolver=directory")
        .run(
            context -> {
              Channel channel = channel(context);
              Calls.failure(channel, Store.FAIL, "");
              assertThat(store.attempts).hasValue(5);
              Calls.failure(channel, Store.FAIL, "");
              assertThat(store.attempts).hasValue(5 + 1);
            });
    NameResolverRegistry.getDefaultRegistry().deregister(resolver);
  }

  private static ManagedChannel channel(ApplicationContext context) {
    return context.getBean(GrpcChannelFactory.class).createChannel("store");
  }
}
