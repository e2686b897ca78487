package io.deadlinebudget.retry;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The wait for a connection has a limit of its own, and verdicts tell it from other waits. */
class ConnectionWaitTest extends NettyRetries {
  private static final CallOptions WAITS = CallOptions.DEFAULT.withWaitForReady();

  private Channel connectingWithin(
      long millis, ManagedChannelBuilder<?> builder, ServiceConfig config) {
    RetrySettings settings = RetrySettings.of(config).withConnectTimeout(ofMillis(millis));
    return open(budgets.configure(builder, settings));
  }

  private ManagedChannelBuilder<?> toNobody() {
    Relay relay = relay();
    relay.down();
    return to(relay.address());
  }

  static Stream<ServiceConfig> policies() {
    return Stream.of(ServiceConfig.empty(), Configs.retrying(3, 1), Configs.hedging(3, 1));
  }

  @ParameterizedTest
  @MethodSource("policies")
  void aStreamThatNeverConnectsEndsWithTheConnectTimeout(ServiceConfig config) {
    Reply reply = Reply.open(connectingWithin(100, toNobody(), config), Methods.CHAT, WAITS);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(reply.verdict())
        .extracting(Verdict::limit, Verdict::stage, Verdict::budget)
        .containsExactly(Limit.ATTEMPT, Verdict.Stage.CONNECTING, ofMillis(100));
    assertThat(rig.heard.ended.get(0).outcome().attempts()).isEqualTo(1);
  }

  @Test
  void theConnectTimeoutCoversAResolverThatNeverAnswers() {
    PushingResolver silent = new PushingResolver(rig, server);

    Reply reply = get(connectingWithin(100, toResolver(), ServiceConfig.empty()));

    assertThat(reply.verdict().limit()).isEqualTo(Limit.ATTEMPT);
    silent.push(null);
  }

  @Test
  void aStreamThatConnectsAndStaysQuietLives() throws Exception {
    warmUp(open(toServer()));
    Reply reply =
        Reply.open(connectingWithin(700, toServer(), ServiceConfig.empty()), Methods.CHAT, WAITS);

    Thread.sleep(900);

    assertThat(reply.finish("request").code()).isEqualTo(Code.OK);
  }

  @ParameterizedTest
  @MethodSource("policies")
  void aDeadlineThatPassesBeforeTheResolverAnswersSaysThatNoConnectionWasMade(
      ServiceConfig config) {
    PushingResolver silent = new PushingResolver(rig, server);

    Reply reply = Reply.get(open(budgets.configure(toResolver(), config)), within(50));

    assertThat(reply.verdict())
        .extracting(Verdict::limit, Verdict::stage)
        .containsExactly(Limit.EXPLICIT, Verdict.Stage.CONNECTING);
    silent.push(null);
  }

  @Test
  void theInterceptorForDeadlinesAloneTellsTheTwoWaitsApart() {
    Channel connected = open(budgets.configure(toServer()));
    warmUp(connected);
    store.script = call -> {};

    Reply sent = Reply.get(connected, within(300));
    Reply unsent = Reply.get(open(budgets.configure(toNobody())), within(300).withWaitForReady());

    assertThat(sent.verdict().stage()).isEqualTo(Verdict.Stage.WAITING);
    assertThat(unsent.verdict().stage()).isEqualTo(Verdict.Stage.CONNECTING);
  }

  @Test
  void aConnectTimeoutMustBePositive() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RetrySettings.of(ServiceConfig.empty()).withConnectTimeout(Duration.ZERO))
        .withMessageContaining("connect timeout");
  }
}
