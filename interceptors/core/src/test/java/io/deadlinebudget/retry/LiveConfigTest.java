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
import io.grpc.ManagedChannel;
import io.grpc.inprocess.InProcessChannelBuilder;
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
    assumeTrue(!onResult2 || PushingResolver.HAS_ON_RESULT_2);
    PushingResolver resolver = new PushingResolver(rig, rig.virtualServer(store.service()));
    resolver.usesOnResult2 = onResult2;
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
}
