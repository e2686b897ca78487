package io.deadlinebudget.config;

import static io.deadlinebudget.config.Configs.RETRY;
import static io.deadlinebudget.config.Configs.entries;
import static io.deadlinebudget.config.Configs.entry;
import static io.deadlinebudget.config.Configs.method;
import static io.deadlinebudget.config.Configs.refusal;
import static io.deadlinebudget.config.Configs.retry;
import static io.deadlinebudget.config.Configs.retryWith;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.Status;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServiceConfigTest {
  private static final RetryPolicy CLEAN = retry(entry("'retryPolicy':{" + RETRY + "}"));

  @Test
  void aCleanFileGivesEverySettingAndNoWarning() throws IOException {
    Path file = Path.of("src/test/resources/service-config-seeds/shop.json");

    ServiceConfig config = ServiceConfig.read(file);
    MethodConfig query = config.forMethod("shop.Store/Query").orElseThrow();
    String explanation = query.toString();

    assertThat(explanation)
        .isEqualTo(
            "$.methodConfig[1] (shop.Store): timeout 0.5s; waits for ready; up to 3 attempts on"
                + " [UNAVAILABLE], backoff 0.01s x2.0 up to 0.1s, 0.15s per attempt");
    assertThat(query.timeout()).contains(ofMillis(500));
    assertThat(query.waitForReady()).isTrue();
    RetryPolicy retry = query.retryPolicy().orElseThrow();
    assertThat(retry.maxAttempts()).isEqualTo(3);
    assertThat(retry.initialBackoff()).isEqualTo(ofMillis(10));
    assertThat(retry.maxBackoff()).isEqualTo(ofMillis(100));
    assertThat(retry.backoffMultiplier()).isEqualTo(2);
    assertThat(retry.retryableCodes()).containsExactly(Status.Code.UNAVAILABLE);
    assertThat(retry.perAttemptTimeout()).contains(ofMillis(150));
    HedgingPolicy hedging =
        config.forMethod("shop.Store/GetCached").flatMap(MethodConfig::hedgingPolicy).orElseThrow();
    assertThat(hedging.maxAttempts()).isEqualTo(2);
    assertThat(hedging.hedgingDelay()).isEqualTo(ofMillis(20));
    assertThat(hedging.nonFatalCodes()).containsExactly(Status.Code.ABORTED);
    assertThat(config.throttling()).contains(new ServiceConfig.Throttling(10, 0.1));
    assertThat(config.warnings()).isEmpty();
  }

  @Test
  void theMostSpecificEntryWinsWhole() {
    ServiceConfig config =
        entries(
            "{'name':[{}],'timeout':'1s'},{'name':[{'service':'a.B','method':'C'}]},"
                + "{'name':[{'service':'a.B'}],'timeout':'2s'}");

    assertThat(config.forMethod("a.B/C").orElseThrow())
        .hasToString("$.methodConfig[1] (a.B/C): no timeout; no retries");
    assertThat(config.forMethod("a.B/D").flatMap(MethodConfig::timeout)).contains(ofSeconds(2));
    assertThat(config.namedEntries()).containsOnlyKeys("a.B", "a.B/C");
    for (String other : List.of("a.Bb/C", "a.B", "")) {
      assertThat(config.forMethod(other).map(MethodConfig::source))
          .contains("$.methodConfig[0] (all methods)");
    }
  }

  @Test
  void theEmptyConfigSetsNothing() {
    assertThat(ServiceConfig.empty().forMethod("a.B/C")).isEmpty();
    assertThat(ServiceConfig.empty().throttling()).isEmpty();
    assertThat(ServiceConfig.empty().channelConfig()).isEmpty();
    assertThat(ServiceConfig.empty().attemptCeiling()).isEqualTo(5);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          UNAVAILABLE     | unavailable
          UNAVAILABLE     | Unavailable
          UNAVAILABLE     | 14
          'UNAVAILABLE'   | 14
          'UNAVAILABLE'   | 14.0,'UNAVAILABLE'
          :3              | :'3'
          :3              | :3.0
          :3              | :3,'maxAttempts':3,'max_attempts':3
          :2              | :'2.0'
          0.01s           | .01s
          0.01s           | +00.0100000009s
          '1s'            | '1.s'
          maxAttempts     | max_attempts
          initialBackoff  | InitialBackoff
          :3              | :3,'perAttemptRecvTimeout':null
          """)
  void otherSpellingsMeanTheSameAsTheCleanOne(String clean, String other) {
    ServiceConfig config = retryWith(clean, other);

    assertThat(retry(config)).isEqualTo(CLEAN).hasSameHashCodeAs(CLEAN);
    assertThat(config.warnings()).isEmpty();
  }

  @Test
  void aMapMayHoldNumbersOfAnyType() {
    for (Object three :
        List.of(3, 3L, 3f, 3.0, (short) 3, new BigDecimal("3.00"), BigInteger.valueOf(3), "3")) {
      assertThat(retry(ServiceConfig.parse(mapWithAttempts(three)))).isEqualTo(CLEAN);
    }
    assertThat(
            ServiceConfig.parse(
                    Map.of("retryThrottling", Map.of("maxTokens", 10L, "tokenRatio", 0.1f)))
                .throttling())
        .contains(new ServiceConfig.Throttling(10, 0.1));
  }

  @Test
  void aFractionOfAnAttemptInAMapIsRefusedWithItsPath() {
    assertThat(refusal(() -> ServiceConfig.parse(mapWithAttempts(new BigDecimal("2.5")))))
        .hasMessage(
            "Bad service config at $.methodConfig[0].retryPolicy.maxAttempts: expected a whole"
                + " number of 2 or more, but found 2.5");
  }

  @Test
  void hedgesWithNoDelayGoOutTogether() {
    ServiceConfig config = entry("'hedgingPolicy':{'maxAttempts':2}");

    assertThat(method(config).hedgingPolicy().orElseThrow().hedgingDelay()).isZero();
    assertThat(config.warnings()).isEmpty();
  }

  @Test
  void theLongestDurationStillConvertsToNanoseconds() {
    assertThat(method(entry("'timeout':'315576000000s'")).timeout().map(Duration::toNanos))
        .contains(Long.MAX_VALUE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "'maxAttempts':6,", "'maxAttempts':1e30,"})
  void missingOrTooManyAttemptsBecomeFiveWithAWarning(String attempts) {
    ServiceConfig config = retryWith("'maxAttempts':3,", attempts);

    assertThat(retry(config).maxAttempts()).isEqualTo(5);
    assertOneWarning(config, "$.methodConfig[0].retryPolicy.maxAttempts", "5 is used");
  }

  @Test
  void theCeilingOnAttemptsCanBeRaised() {
    ServiceConfig.Loader loader = ServiceConfig.withAttemptCeiling(10);

    assertThat(retry(loader.parse(mapWithAttempts(8))).maxAttempts()).isEqualTo(8);
    assertThat(retry(loader.parse(mapWithAttempts(11))).maxAttempts()).isEqualTo(10);
    assertThat(retry(loader.parse(mapWithAttempts(null))).maxAttempts()).isEqualTo(5);
    assertThat(loader.parse("{}").attemptCeiling()).isEqualTo(10);
    assertThatThrownBy(() -> ServiceConfig.withAttemptCeiling(1))
        .hasMessage("The attempt ceiling must be 2 or more, not 1");
  }

  @Test
  void noCodesMeanNoRetriesWithAWarning() {
    for (ServiceConfig config :
        List.of(retryWith("'UNAVAILABLE'", ""), entry("'retryPolicy':{}"))) {
      assertThat(method(config).retryPolicy()).isEmpty();
      assertOneWarning(
          config, "$.methodConfig[0].retryPolicy.retryableStatusCodes", "nothing is retried");
    }
  }

  @Test
  void noCodesWithAPerAttemptTimeoutIsStillAPolicy() {
    ServiceConfig config = retryWith("['UNAVAILABLE']", "[],'perAttemptRecvTimeout':'1s'");

    assertThat(retry(config).retryableCodes()).isEmpty();
    assertThat(retry(config).perAttemptTimeout()).contains(ofSeconds(1));
    assertThat(config.warnings()).isEmpty();
  }

  @Test
  void aZeroTimeoutIsNoTimeoutWithAWarning() {
    ServiceConfig call = entry("'timeout':'0s'");
    ServiceConfig attempt = retryWith(":3", ":3,'perAttemptRecvTimeout':'0s'");

    assertThat(method(call).timeout()).isEmpty();
    assertOneWarning(call, "$.methodConfig[0].timeout", "no timeout");
    assertThat(retry(attempt)).isEqualTo(CLEAN);
    assertOneWarning(attempt, "$.methodConfig[0].retryPolicy.perAttemptRecvTimeout", "no timeout");
  }

  @Test
  void aNameGivenTwiceWithEqualSettingsLoadsWithAWarning() {
    ServiceConfig config = entries("{'name':[{}],'timeout':'1s'},{'name':[{}],'Timeout':'1.0s'}");

    assertThat(method(config).timeout()).contains(ofSeconds(1));
    assertOneWarning(config, "$.methodConfig[1].name[0]", "repeats $.methodConfig[0]");
  }

  @Test
  void spacesRoundANameAreIgnoredWithAWarning() {
    ServiceConfig config = entries("{'name':[{'service':'shop.Store','method':' Query '}]}");

    assertThat(method(config).source()).endsWith("(shop.Store/Query)");
    assertOneWarning(config, "$.methodConfig[0].name[0].method", "write \"Query\"");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'timeout':'1s'                                 | ``               | write "name": [{}]
          'name':[]                                      | ``               | write "name": [{}]
          'name':[{'service':' '}]                       | .name[0].service | matches nothing
          'name':[{'service':'shop.Store','method':' '}] | .name[0].method  | matches nothing
          'name':[{'service':'shop.Store/Query'}]        | .name[0].service | matched literally
          'name':[{'service':'*'}]                       | .name[0].service | matched literally
          """)
  void anEntryThatNamesNothingAppliesToNothingWithAWarning(
      String entry, String path, String advice) {
    ServiceConfig config = entries("{" + entry + "}");

    assertThat(config.forMethod("shop.Store/Query")).isEmpty();
    assertOneWarning(config, "$.methodConfig[0]" + path, advice);
  }

  @Test
  void anUnknownKeyLoadsWithAWarningThatListsTheKnownOnes() {
    assertOneWarning(entry("'timeuot':'1s'"), "$.methodConfig[0].timeuot", "name, timeout,");
  }

  @Test
  void aWaitThatCannotFitTheTimeoutLoadsWithAWarning() {
    assertOneWarning(
        entry("'timeout':'0.01s','retryPolicy':{" + RETRY + "}"),
        "$.methodConfig[0].retryPolicy.initialBackoff",
        "write a shorter time");
    assertOneWarning(
        entry("'timeout':'1s','hedgingPolicy':{'maxAttempts':2,'hedgingDelay':'2s'}"),
        "$.methodConfig[0].hedgingPolicy.hedgingDelay",
        "timeout of 1s");
  }

  @Test
  void warningsAreLoggedOnceWhenTheConfigIsParsed() {
    List<String> logged = new ArrayList<>();
    Logger logger = Logger.getLogger(ServiceConfig.class.getName());
    logger.setFilter(record -> !logged.add(record.getLevel() + " " + record.getMessage()));
    try {
      ServiceConfig config = entry("'timeout':'0s'");

      assertThat(method(config).timeout()).isEmpty();
      assertThat(List.of("WARNING In service config at " + config.warnings().get(0)))
          .isEqualTo(logged);
    } finally {
      logger.setFilter(null);
    }
  }

  private static void assertOneWarning(ServiceConfig config, String path, String advice) {
    assertThat(config.warnings()).hasSize(1);
    assertThat(config.warnings().get(0).path()).isEqualTo(path);
    assertThat(config.warnings().get(0).message()).contains(advice);
  }

  private static Map<String, ?> mapWithAttempts(Object attempts) {
    Map<String, Object> policy = new HashMap<>();
    policy.put("maxAttempts", attempts);
    policy.put("initialBackoff", "0.01s");
    policy.put("maxBackoff", "1s");
    policy.put("backoffMultiplier", 2);
    policy.put("retryableStatusCodes", List.of(14));
    return Map.of(
        "methodConfig", List.of(Map.of("name", List.of(Map.of()), "retryPolicy", policy)));
  }
}
