package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Status.Code;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A policy that comes from the name resolver holds as it does on a stock channel. */
class DifferentialResolverTest extends NettyRetries {
  private static final String OWN = Configs.retryPolicy(2, 1, "") + ",'timeout':'7s'";
  private static final String RESOLVERS = Configs.retryPolicy(3, 1, "") + ",'timeout':'20s'";

  private static RetrySettings following(ServiceConfig own) {
    return RetrySettings.of(own).followingResolver(PushingResolver.SCHEME);
  }

  private ManagedChannel follow(Client client, ManagedChannelBuilder<?> builder) {
    return open(client.setUp(builder, budgets, following(ServiceConfig.empty())));
  }

  static Stream<Arguments> everyWayToMakeABuilder() {
    String target = PushingResolver.TARGET;
    ChannelCredentials plain = InsecureChannelCredentials.create();
    Map<String, Supplier<ManagedChannelBuilder<?>>> ways =
        Map.of(
            "Grpc.newChannelBuilder", () -> Grpc.newChannelBuilder(target, plain),
            "ManagedChannelBuilder", () -> ManagedChannelBuilder.forTarget(target).usePlaintext(),
            "NettyChannelBuilder", NettyRetries::toResolver,
            "NettyChannelBuilder with credentials",
                () -> NettyChannelBuilder.forTarget(target, plain));
    return ways.entrySet().stream()
        .flatMap(
            way ->
                Stream.of(Client.values())
                    .map(client -> Arguments.of(client, way.getKey(), way.getValue())));
  }

  @ParameterizedTest(name = "{0} on {1}")
  @MethodSource("everyWayToMakeABuilder")
  void thePolicyHoldsFromTheFirstCall(
      Client client, String name, Supplier<ManagedChannelBuilder<?>> builder) {
    PushingResolver resolver = new PushingResolver(rig, server);
    Channel channel = follow(client, builder.get());
    failNext(2);
    Reply first = get(channel);

    resolver.push(Configs.forAll(RESOLVERS, ""));

    assertThat(first.code()).isEqualTo(Code.OK);
    assertThat(store.calls).hasSize(3).allMatch(c -> c.received > 0 && c.received <= 20_000);
    assertThat(attemptsOnADeadStore(channel)).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource
  void aResolverThatAnswersAtOnceGivesTheFirstCallItsPolicy(Client client) {
    PushingResolver resolver = new PushingResolver(rig, server);
    resolver.onStart = () -> resolver.push(Configs.forAll(RESOLVERS, ""));

    assertThat(attemptsOnADeadStore(follow(client, toResolver()))).isEqualTo(3);
    assertThat(store.calls).allMatch(call -> call.received > 0 && call.received <= 20_000);
  }

  @ParameterizedTest
  @EnumSource
  void theFirstCallEndsWithTheResolversTimeout(Client client) {
    PushingResolver resolver = new PushingResolver(rig, server);
    Reply first = get(follow(client, toResolver()));

    resolver.push(Configs.forAll("'timeout':'0.2s'", ""));

    assertThat(first.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    if (client != Client.STOCK) {
      assertThat(first.verdict().limit()).isEqualTo(Limit.CAP);
      assertThat(first.verdict().budget()).isBetween(ofMillis(200), ofSeconds(20));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CONFIGURED", "WRAPPED"})
  void theResolversTimeoutReplacesAShorterOneOfTheSettings(Client client) {
    PushingResolver resolver = new PushingResolver(rig, server);
    failNext(2);
    Reply first = get(open(client.setUp(toResolver(), budgets, following(Configs.of(OWN)))));

    resolver.push(Configs.forAll(RESOLVERS, ""));

    assertThat(first.code()).isEqualTo(Code.OK);
    assertThat(store.calls).hasSize(3).allMatch(call -> call.received > 7000);
  }

  @Test
  void theResolversAnswerDoesNotStartTheFirstCallsCapAgain() {
    PushingResolver resolver = new PushingResolver(rig, rig.virtualServer(store.service()));
    DeadlineBudgets capped =
        rig.virtualBudgets("orders").outbound(HopPolicy.defaults().withCap(ofMillis(100))).build();
    ManagedChannelBuilder<?> builder =
        InProcessChannelBuilder.forTarget(PushingResolver.TARGET)
            .directExecutor()
            .scheduledExecutorService(rig.time.scheduler());
    get(open(capped.configure(builder, following(ServiceConfig.empty()))));
    rig.advance(90);

    resolver.push(Configs.forAll(RESOLVERS, ""));

    assertThat(store.calls).extracting(call -> call.received).containsExactly(10L);
  }

  @Test
  void theSettingsOwnConfigServesTheFirstCallIfTheResolverHasNone() {
    PushingResolver resolver = new PushingResolver(rig, server);
    failNext(2);
    Reply first = get(open(budgets.configure(toResolver(), following(Configs.of(OWN)))));

    resolver.push(null);

    assertThat(first.code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(store.calls).hasSize(2).allMatch(call -> call.received <= 7000);
  }

  @ParameterizedTest
  @EnumSource
  void aFailedLookupOrABadConfigLeavesTheLastGoodOneWhole(Client client) {
    Backend second = new Backend();
    PushingResolver resolver = new PushingResolver(rig, server, serve(second));
    resolver.onStart = () -> resolver.push(Configs.forAll(RESOLVERS, ROUND_ROBIN));
    Channel channel = follow(client, toResolver());
    second.script = Backend.Served::succeed;
    while (second.calls.isEmpty() || store.calls.isEmpty()) {
      failNext(0);
      assertThat(get(channel).code()).isEqualTo(Code.OK);
    }
    failNext(Integer.MAX_VALUE);

    for (Runnable mishap :
        List.<Runnable>of(
            resolver::fail, () -> resolver.push(Configs.forAll("'timeout':'soon'", "")))) {
      mishap.run();
      resolver.settle();
      store.calls.clear();

      assertThat(List.of(get(channel).code(), get(channel).code())).containsOnly(Code.OK);
      assertThat(store.calls).isNotEmpty().allMatch(c -> c.received > 0 && c.received <= 20_000);
    }
  }

  @ParameterizedTest
  @EnumSource
  void anUpdateHoldsForTheNextCall(Client client) {
    PushingResolver resolver = new PushingResolver(rig, server);
    resolver.onStart = () -> resolver.push(retrying(2, 1));
    Channel channel = follow(client, toResolver());
    assertThat(attemptsOnADeadStore(channel)).isEqualTo(2);

    resolver.push(retrying(4, 1));
    resolver.settle();
    assertThat(attemptsOnADeadStore(channel)).isEqualTo(4);

    resolver.push(null);
    resolver.settle();
    assertThat(attemptsOnADeadStore(channel)).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource
  void aFailedFirstLookupFailsTheCall(Client client) {
    PushingResolver resolver = new PushingResolver(rig, server);
    Reply first = get(follow(client, toResolver()));

    resolver.fail();

    assertThat(first.status().getDescription()).contains("no such host");
  }

  @Test
  void aWrappedBuilderFollowsItsResolverUnaskedAndWithinTheBudget() {
    PushingResolver resolver = new PushingResolver(rig, server);
    resolver.onStart = () -> resolver.push(retrying(3, 1));
    RetryBudget three = RetryBudget.defaults().withInitialTokens(3).withTokensPerSecond(0);
    Channel channel =
        open(budgets.wrap(toResolver(), RetrySettings.of(ServiceConfig.empty()).withBudget(three)));

    assertThat(Stream.generate(() -> attemptsOnADeadStore(channel)).limit(3))
        .containsExactly(3, 2, 1);
  }
}
