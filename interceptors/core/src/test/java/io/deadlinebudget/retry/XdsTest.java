package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status.Code;
import io.grpc.stub.ClientCalls;
import io.grpc.xds.XdsNameResolverProvider;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The retry budget over gRPC's own retries, on a channel whose policy comes from xDS. */
class XdsTest extends NettyRetries {
  private static final String BOOTSTRAP =
      """
      {"node": {"id": "orders"},
       "xds_servers": [{"server_uri": "dns:///%s:%s",
                        "channel_creds": [{"type": "insecure"}],
                        "server_features": ["xds_v3"]}]}
      """;

  private final RetrySettings fourTokens =
      RetrySettings.nativeRetry()
          .withBudget(RetryBudget.defaults().withInitialTokens(4).withTokensPerSecond(0));

  private ManagedChannelBuilder<?> channelBuilder;

  /** Puts a resolver with this test's bootstrap in the place of gRPC's own. */
  @BeforeEach
  void startTheControlPlane() throws Exception {
    ControlPlane plane = new ControlPlane((InetSocketAddress) server.getListenSockets().get(0));
    int port = rig.server(Transport.NETTY, b -> {}, plane.bindService()).getPort();
    String bootstrap = BOOTSTRAP.formatted("127.0.0.1", port);
    NameResolverRegistry registry = NameResolverRegistry.getDefaultRegistry();
    NameResolverProvider standard = registry.getProviderForScheme("xds");
    NameResolverProvider local =
        XdsNameResolverProvider.createForTest("xds", Configs.stock(bootstrap));
    registry.deregister(standard);
    registry.register(local);
    rig.afterwards(() -> registry.deregister(local));
    rig.afterwards(() -> registry.register(standard));
    channelBuilder = Grpc.newChannelBuilder("xds:///store", InsecureChannelCredentials.create());
  }

  private List<Integer> attemptsOfFourCalls(Channel channel) {
    return Stream.generate(() -> attemptsOnADeadStore(channel)).limit(4).toList();
  }

  @Test
  void withoutTheOptInEveryCallMakesAllItsAttempts() {
    assertThat(attemptsOfFourCalls(open(budgets.configure(channelBuilder)))).containsOnly(3);
  }

  @ParameterizedTest
  @EnumSource(names = {"CONFIGURED", "WRAPPED"})
  void retriesStopWhenTheBudgetIsSpentAndGoOnOnceSuccessesRefillIt(Client client) {
    Channel channel = open(client.setUp(channelBuilder, budgets, fourTokens));

    assertThat(attemptsOfFourCalls(channel)).containsExactly(3, 3, 1, 1);
    assertThat(get(channel).trailers().keys()).doesNotContain(Backend.PUSHBACK.name());
    assertThat(rig.heard.reasons()).startsWith(Reason.ALLOWED).endsWith(Reason.RETRY_BUDGET);
    assertThat(rig.heard.ended.get(0).outcome().attempts()).isEqualTo(3);

    failNext(0);
    assertThat(getMany(channel, CallOptions.DEFAULT, 10)).allMatch(r -> r.code() == Code.OK);
    for (int call = 0; call < 20; call++) {
      failNext(1);
      assertThat(get(channel).code()).isEqualTo(Code.OK);
    }
  }

  @Test
  void theManualsOptInHoldsADeadStoreNearOneAttemptACall() {
    budgets.configure(channelBuilder, RetrySettings.nativeRetry());
    Channel channel = open(channelBuilder);

    assertThat(Stream.generate(() -> attemptsOnADeadStore(channel)).limit(20)).contains(3, 1);
  }

  @Test
  void anObservedCallIsLeftAlone() {
    budgets.setMode(Mode.OBSERVE);

    assertThat(attemptsOfFourCalls(open(budgets.configure(channelBuilder, fourTokens))))
        .containsOnly(3);
    assertThat(rig.heard.reasons()).contains(Reason.RETRY_BUDGET);
  }

  @Test
  void aSpentBudgetTellsTheHopAboveToStop() {
    Channel channel = open(budgets.configure(channelBuilder, fourTokens));
    attemptsOfFourCalls(channel);
    ServerServiceDefinition forwards =
        Handlers.get(
            (request, response) ->
                ClientCalls.asyncUnaryCall(
                    channel.newCall(Methods.GET, CallOptions.DEFAULT), request, response));

    Reply reply = get(rig.channel(rig.server(Transport.NETTY, budgets::configure, forwards)));

    assertThat(reply.trailers().getAll(Backend.PUSHBACK)).containsExactly("-1");
  }
}
