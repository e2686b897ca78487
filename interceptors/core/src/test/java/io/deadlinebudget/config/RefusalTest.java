package io.deadlinebudget.config;

import static io.deadlinebudget.config.Configs.entries;
import static io.deadlinebudget.config.Configs.entry;
import static io.deadlinebudget.config.Configs.parse;
import static io.deadlinebudget.config.Configs.refusal;
import static io.deadlinebudget.config.Configs.retryWith;
import static io.deadlinebudget.config.Configs.warnings;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RefusalTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'timeout':'100ms'             | .timeout       | such as "0.25s" or "30s", but found "100ms"
          'timeout':5                   | .timeout       | a duration in seconds
          'timeout':'s'                 | .timeout       | a duration in seconds
          'timeout':'.s'                | .timeout       | a duration in seconds
          'timeout':'0,5s'              | .timeout       | a duration in seconds
          'timeout':'1e3s'              | .timeout       | a duration in seconds
          'timeout':'-0.5s'             | .timeout       | from "0s" to "315576000000s"
          'timeout':'315576000001s'     | .timeout       | but found "315576000001s"
          'timeout':'1s','timeout':'2s' | .timeout       | twice with different values, "1s" and "2s"
          'timeout':'1s','Timeout':'2s' | .Timeout       | twice with different values
          'timeout':null,'timeout':'2s' | .timeout       | twice with different values
          'waitForReady':'yes'          | .waitForReady  | true or false, but found "yes"
          'maxRequestMessageBytes':-1   | .maxRequestMessageBytes | 0 or more, but found -1
          'retryPolicy':[]              | .retryPolicy   | an object, but found a list
          'retryPolicy':{'maxBackoff':1}| .retryPolicy.maxBackoff | a duration in seconds
          'retryPolicy':{},'hedgingPolicy':{} | ``       | only one is allowed
          """)
  void aBadSettingIsRefusedWithItsPathItsValueAndWhatIsAllowed(
      String settings, String path, String message) {
    ServiceConfigException refusal = refusal(() -> entry(settings));

    assertThat(refusal.path()).isEqualTo("$.methodConfig[0]" + path);
    assertThat(refusal).hasMessageContaining(refusal.path()).hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          :3                 | :1           | maxAttempts             | 2 or more, but found 1
          :3                 | :2.5         | maxAttempts             | but found 2.5
          :3                 | :'Infinity'  | maxAttempts             | but found "Infinity"
          :3                 | :1e999999999 | maxAttempts             | finite number, but found 1e999999999
          :2                 | :0           | backoffMultiplier       | above 0
          :2                 | :'NaN'       | backoffMultiplier       | but found "NaN"
          0.01s              | 0s           | initialBackoff          | above "0s"
          'maxBackoff':'1s', | ``           | maxBackoff              | but found nothing
          UNAVAILABLE        | OK           | retryableStatusCodes[0] | one of [CANCELLED, UNKNOWN
          UNAVAILABLE        | UNAVAILBLE   | retryableStatusCodes[0] | but found "UNAVAILBLE"
          'UNAVAILABLE'      | 14,17        | retryableStatusCodes[1] | from 1 to 16
          'UNAVAILABLE'      | 14.5         | retryableStatusCodes[0] | but found 14.5
          'UNAVAILABLE'      | null         | retryableStatusCodes[0] | but found nothing
          ['UNAVAILABLE']    | 14           | retryableStatusCodes    | a list
          """)
  void aBadRetryPolicyIsRefused(String clean, String bad, String path, String message) {
    ServiceConfigException refusal = refusal(() -> retryWith(clean, bad));

    assertThat(refusal.path()).isEqualTo("$.methodConfig[0].retryPolicy." + path);
    assertThat(refusal).hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          []                                            | $
          null                                          | $
          {'methodConfig':[null]}                       | $.methodConfig[0]
          {'methodConfig':[{'name':[{'method':'M'}]}]}  | $.methodConfig[0].name[0].service
          {'retryThrottling':{'maxTokens':10}}          | $.retryThrottling.tokenRatio
          {'loadBalancingPolicy':1}                     | $.loadBalancingPolicy
          {'loadBalancingConfig':[{'a':{},'b':{}}]}     | $.loadBalancingConfig[0]
          {'loadBalancingConfig':[{'a':null}]}          | $.loadBalancingConfig[0].a
          {'healthCheckConfig':{'serviceName':true}}    | $.healthCheckConfig.serviceName
          """)
  void aBadShapeIsRefusedWithItsPath(String json, String path) {
    assertThat(refusal(() -> parse(json)).path()).isEqualTo(path);
  }

  @ParameterizedTest
  @ValueSource(strings = {"'timeout':'1s'", "'waitForReady':true", "'maxRequestMessageBytes':1"})
  void aNameGivenTwiceWithDifferentSettingsIsRefused(String setting) {
    assertThat(refusal(() -> entries("{'name':[{}]},{'name':[{'service':''}]," + setting + "}")))
        .hasMessageContaining("$.methodConfig[1].name[0]: repeats $.methodConfig[0] (all methods)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "{",
        "{}{}",
        "{} x",
        "{a:1}",
        "{'a':1,}",
        "{'a':[1,]}",
        "{'a':NaN}",
        "//\n{}",
        "{'a':'\\uZZZZ'}",
        "{'a':010}",
        "methodConfig: []"
      })
  void textThatIsNotOneJsonValueIsRefusedWithItsPosition(String text) {
    assertThat(refusal(() -> parse(text)))
        .hasMessageContaining("JSON")
        .hasMessageContaining("at line 1 column");
  }

  @Test
  void aMapWithValuesThatJsonLacksIsRefused() {
    for (Object bad :
        List.of(Double.NaN, new BigDecimal("1e999999999"), ofSeconds(1), Map.of(1, 2))) {
      assertThat(refusal(() -> ServiceConfig.parse(Map.of("a", List.of(true, bad)))).path())
          .isEqualTo("$.a[1]");
    }
  }

  @Test
  void echoedInputIsShortAndStaysOnOneLine() {
    String hostile = "\\n\\u001b[31m\\u2028" + "x".repeat(100_000);

    assertThat(
            List.of(
                refusal(() -> entry("'timeout':'" + hostile + "'")).getMessage(),
                refusal(() -> parse("{'" + hostile + "':?}")).getMessage(),
                warnings(entry("'" + hostile + "':1")).get(0),
                warnings(entries("{'name':[{'service':'a" + hostile + " '}]}")).get(0)))
        .allSatisfy(text -> assertThat(text).contains("\\u000a").matches("[ -~]{1,500}"));
  }
}
