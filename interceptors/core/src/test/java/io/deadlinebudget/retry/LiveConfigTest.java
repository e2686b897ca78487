package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.EquivalentAddressGroup;
import io.grpc.ManagedChannel;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.NameResolverRegistry;
import io.grpc.Server;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessSocketAddress;
import java.net.SocketAddress;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LiveConfigTest extends VirtualRetries {
  @BeforeEach
  void killTheStore() {
    settings.retryBudget(RetryBudget.defaults().withTokensPerSecond(0));
    store.script = call -> call.fail(DB_DOWN);
  }

  private int attemptsOfACall(Channel channel) {
    store.calls.clear();
    Reply.get(channel, rig.within(1000));
    rig.advance(500);
    return store.calls.size();
  }

  @Test
  void aCallKeepsItsConfigAndTheBudgetSurvivesAChange() {
    AtomicReference<ServiceConfig> config = new AtomicReference<>(Configs.retrying(4, 10));
    Channel channel = channel(RetrySettings.live(config::get));
    Reply.get(channel, rig.within(1000));

    config.set(Configs.retrying(2, 10));
    rig.advance(500);

    assertThat(store.calls).hasSize(4);
    assertThat(attemptsOfACall(channel)).isEqualTo(2);
    assertThat(tokens()).isEqualTo(10 - 3 - 1);
  }

  @Test
  void aLaterConfigCanLengthenTheTimeout() {
    AtomicReference<ServiceConfig> config = new AtomicReference<>(Configs.of("'timeout':'1s'"));
    Channel channel = channel(RetrySettings.live(config::get));

    config.set(Configs.of("'timeout':'5s'"));
    Reply.get(channel, CallOptions.DEFAULT);

    assertThat(store.call(1).received).isEqualTo(5000);
  }

  @Test
  void aSupplierThatFailsIsReportedOnceAndTheLastGoodConfigStays() {
    AtomicReference<String> json =
        new AtomicReference<>(Configs.forAll(Configs.retryPolicy(2, 10, ""), ""));
    Channel channel = channel(RetrySettings.live(() -> ServiceConfig.parse(json.get())));

    json.set("{ not JSON");

    assertThat(List.of(attemptsOfACall(channel), attemptsOfACall(channel))).containsOnly(2);
    assertThat(rig.heard.refusedConfigs).hasSize(1);
  }

  @ParameterizedTest(name = "through onResult2: {0}")
  @ValueSource(booleans = {false, true})
  void theResolversConfigIsFollowedAndABadOneLeavesTheLastInForce(boolean onResult2) {
    // Resolvers can call onResult2 from the release that brought StatusOr.
    assumeTrue(!onResult2 || NameResolver.class.getResource("StatusOr.class") != null);
    PushingResolver resolver = new PushingResolver(rig.virtualServer(store.service()), onResult2);
    NameResolverRegistry.getDefaultRegistry().register(resolver);
    rig.afterwards(() -> NameResolverRegistry.getDefaultRegistry().deregister(resolver));
    RetrySettings retries = RetrySettings.of(Configs.retrying(2, 10)).followingResolver("pushed");
    ManagedChannel channel =
        rig.open(
            InProcessChannelBuilder.forTarget("pushed:///store")
                .enableRetry()
                .directExecutor()
                .scheduledExecutorService(rig.time.scheduler()),
            builder -> settings.build().configure(builder, retries));
    channel.getState(true);

    resolver.push(Configs.forAll(Configs.retryPolicy(3, 10, "") + ",'timeout':'0.4s'", ""));
    assertThat(attemptsOfACall(channel)).isEqualTo(3);
    assertThat(store.call(1).received).isEqualTo(400);

    resolver.push(Configs.forAll("'timeout':'soon'", ""));
    assertThat(attemptsOfACall(channel)).isEqualTo(3);
    assertThat(rig.heard.refusedConfigs).singleElement().asString().contains("soon");

    resolver.push(null);
    assertThat(attemptsOfACall(channel)).isEqualTo(2);
  }

  /** Resolves to one server, with whatever config the test pushes. */
  private static final class PushingResolver extends NameResolverProvider {
    private final SocketAddress address;
    private final boolean onResult2;
    private NameResolver.Args args;
    private NameResolver.Listener2 listener;

    PushingResolver(Server server, boolean onResult2) {
      this.onResult2 = onResult2;
      address = server.getListenSockets().get(0);
    }

    @SuppressWarnings("deprecation") // Its replacement is newer than the oldest supported gRPC.
    void push(String json) {
      NameResolver.ResolutionResult result =
          NameResolver.ResolutionResult.newBuilder()
              .setAddresses(List.of(new EquivalentAddressGroup(address)))
              .setServiceConfig(
                  json == null
                      ? null
                      : args.getServiceConfigParser().parseServiceConfig(Configs.stock(json)))
              .build();
      if (onResult2) {
        args.getSynchronizationContext().execute(() -> listener.onResult2(result));
      } else {
        listener.onResult(result);
      }
    }

    @Override
    public NameResolver newNameResolver(URI target, NameResolver.Args given) {
      args = given;
      return new NameResolver() {
        @Override
        public void start(Listener2 channel) {
          listener = channel;
        }

        @Override
        public String getServiceAuthority() {
          return "store";
        }

        @Override
        public void shutdown() {}
      };
    }

    @Override
    public Collection<Class<? extends SocketAddress>> getProducedSocketAddressTypes() {
      return List.of(InProcessSocketAddress.class);
    }

    @Override
    public String getDefaultScheme() {
      return "pushed";
    }

    @Override
    protected boolean isAvailable() {
      return true;
    }

    @Override
    protected int priority() {
      return 0;
    }
  }
}
