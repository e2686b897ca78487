package com.example.released;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.deadlinebudget.config.HedgingPolicy;
import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.RetryPolicy;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.config.ServiceConfigException;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Plan;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Service configs and policies, as a program makes them and reads them back. */
class ValuesTest {
  @Test
  void aServiceConfigFileIsReadWhole(@TempDir Path folder) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("store.json"),
            """
            {"methodConfig": [
              {"name": [{"service": "shop.Store"}], "timeout": "2s", "waitForReady": true,
               "retryPolicy": {"maxAttempts": 9, "initialBackoff": "0.1s", "maxBackoff": "1s",
                 "backoffMultiplier": 2, "perAttemptRecvTimeout": "0.5s",
                 "retryableStatusCodes": ["UNAVAILABLE"]}},
              {"name": [{"service": "shop.Orders", "method": "GetOrder"}],
               "hedgingPolicy": {"maxAttempts": 2, "hedgingDelay": "0.06s",
                 "nonFatalStatusCodes": ["ABORTED"]}}],
             "retryThrottling": {"maxTokens": 10, "tokenRatio": 0.5}}
            """);

    ServiceConfig config = ServiceConfig.withAttemptCeiling(7).read(file);

    MethodConfig query = config.forMethod(Shop.QUERY).orElseThrow();
    assertThat(query.timeout()).contains(ofSeconds(2));
    assertThat(query.waitForReady()).isTrue();
    RetryPolicy retries = query.retryPolicy().orElseThrow();
    assertThat(retries.maxAttempts()).isEqualTo(7);
    assertThat(retries.initialBackoff()).isEqualTo(ofMillis(100));
    assertThat(retries.perAttemptTimeout()).contains(ofMillis(500));
    assertThat(retries.retryableCodes()).containsExactly(Status.Code.UNAVAILABLE);
    HedgingPolicy hedges =
        config.forMethod(Shop.ORDER).flatMap(MethodConfig::hedgingPolicy).orElseThrow();
    assertThat(hedges.hedgingDelay()).isEqualTo(ofMillis(60));
    assertThat(hedges.nonFatalCodes()).containsExactly(Status.Code.ABORTED);
    assertThat(config.throttling().orElseThrow().tokenRatio()).isEqualTo(0.5);
    assertThat(config.warnings())
        .extracting(ServiceConfig.Warning::path)
        .contains("$.methodConfig[0].retryPolicy.maxAttempts");
  }

  @Test
  void aBadServiceConfigNamesThePlace() {
    Map<String, ?> config =
        Map.of("methodConfig", List.of(Map.of("name", List.of(Map.of()), "timeout", "soon")));

    assertThat(
            catchThrowableOfType(ServiceConfigException.class, () -> ServiceConfig.parse(config))
                .path())
        .isEqualTo("$.methodConfig[0].timeout");
  }

  @Test
  void settingsReturnWhatWasSet() {
    RetryBudget budget =
        RetryBudget.defaults().withTokensPerSuccess(0.5).withHedgeCost(4).sharedAs("store");
    RetrySettings settings =
        RetrySettings.of(ServiceConfig.empty())
            .withBudget(budget)
            .withPerCallBuffer(100)
            .withPerChannelBuffer(1000)
            .followingResolver("dns");
    Admission admission = Admission.adaptive().withRange(2, 50).withQueueBound(8);

    assertThat(budget.tokensPerSuccess()).isEqualTo(0.5);
    assertThat(budget.hedgeCost()).isEqualTo(4);
    assertThat(budget.sharedName()).contains("store");
    assertThat(settings.budget()).contains(budget);
    assertThat(settings.perCallBuffer()).isEqualTo(100);
    assertThat(settings.perChannelBuffer()).isEqualTo(1000);
    assertThat(settings.resolverScheme()).contains("dns");
    assertThat(admission.minConcurrency()).isEqualTo(2);
    assertThat(admission.maxConcurrency()).isEqualTo(50);
    assertThat(admission.queueBound()).isEqualTo(8);
    assertThat(Shop.cap(50).withMinimum(ofMillis(5)).minimum()).contains(ofMillis(5));
    assertThat(Reserve.fraction(0.5, ofMillis(1), ofMillis(20)).of(ofSeconds(1)))
        .isEqualTo(ofMillis(20));
  }

  @Test
  void aPlanNamesTheStepThatIsStarved() {
    Plan card =
        Plan.parallel(
            Plan.sequence(Plan.step("cache", ofMillis(50)), Plan.step("query", ofMillis(250))),
            Plan.step("payment", ofMillis(100)).withAttempts(2));

    Plan.Result result = card.check(ofMillis(300), Reserve.fraction(0.1));

    assertThat(result.fits()).isFalse();
    assertThat(result.worstCase()).isEqualTo(ofMillis(300));
    assertThat(result.starved().map(Plan.Starved::name)).contains("query");
    assertThat(result.starved().map(Plan.Starved::gets)).contains(ofMillis(220));
  }
}
