package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptor;
import io.grpc.ClientStreamTracer;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** How the wrapper gets on with the retries of the channel beneath it. */
class NativeRetryTest {
  private static final String POLICY = Configs.forAll(Configs.retryPolicy(3, 1, ""), "");

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final DeadlineBudgets budgets = rig.budgets("orders").build();
  final ServiceConfig config = ServiceConfig.parse(POLICY);

  private int attemptsOnADeadStore(Transport transport, Consumer<ManagedChannelBuilder<?>> setup) {
    store.script = call -> call.fail(Status.UNAVAILABLE);
    Channel channel = rig.channel(rig.server(transport, b -> {}, store.service()), setup);
    assertThat(Reply.get(channel, CallOptions.DEFAULT).code()).isEqualTo(Code.UNAVAILABLE);
    return store.calls.size();
  }

  @ParameterizedTest
  @EnumSource
  void aChannelThatIsGivenTheSameConfigDoesNotMultiplyAttempts(Transport transport) {
    int attempts =
        attemptsOnADeadStore(
            transport,
            builder ->
                budgets.configure(builder, config).defaultServiceConfig(Configs.stock(POLICY)));

    assertThat(attempts).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource
  void theInterceptorRetriesOnAChannelThatAFrameworkBuilds(Transport transport) {
    ClientInterceptor interceptor = budgets.clientInterceptor(RetrySettings.of(config));

    assertThat(attemptsOnADeadStore(transport, b -> b.intercept(interceptor))).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource
  void theInterceptorAddsNothingToAChannelThatRetriesByItself(Transport transport) {
    ClientInterceptor interceptor = budgets.clientInterceptor(RetrySettings.of(config));

    int attempts =
        attemptsOnADeadStore(
            transport, b -> b.intercept(interceptor).defaultServiceConfig(Configs.stock(POLICY)));

    assertThat(attempts).isEqualTo(3);
    assertThat(rig.heard.reasons()).containsExactly(Reason.ALREADY_RETRIED);
  }

  @ParameterizedTest
  @EnumSource
  void deadlinesAloneLeaveTheChannelsRetriesAsTheyAre(Transport transport) {
    int attempts =
        attemptsOnADeadStore(
            transport, b -> budgets.configure(b).defaultServiceConfig(Configs.stock(POLICY)));

    assertThat(attempts).isEqualTo(3);
  }

  /**
   * The connection allows one stream, so a second call waits in the client. The server then says
   * GOAWAY, which refuses that call before it has left, and gRPC sends it again on a new
   * connection.
   */
  @Test
  void aCallThatNeverLeftIsStillRetriedTransparently() throws Exception {
    InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Server leaving =
        rig.start(
            NettyServerBuilder.forAddress(loopback).maxConcurrentCallsPerConnection(1),
            b -> {},
            store.service());
    Channel channel = rig.channel(leaving, b -> budgets.configure(b, ServiceConfig.empty()));
    Reply.open(channel, Methods.CHAT, CallOptions.DEFAULT);
    store.call(1);
    CountDownLatch retried = new CountDownLatch(1);
    ClientStreamTracer.Factory tracer =
        new ClientStreamTracer.Factory() {
          @Override
          public ClientStreamTracer newClientStreamTracer(
              ClientStreamTracer.StreamInfo info, Metadata headers) {
            if (info.isTransparentRetry()) {
              retried.countDown();
            }
            return new ClientStreamTracer() {};
          }
        };
    Reply waiting =
        Reply.get(channel, CallOptions.DEFAULT.withWaitForReady().withStreamTracerFactory(tracer));

    leaving.shutdown();

    assertThat(retried.await(30, TimeUnit.SECONDS)).isTrue();
    assertThat(waiting.isClosed()).isFalse();
  }
}
