package io.deadlinebudget.config;

import static io.deadlinebudget.config.Configs.entry;
import static io.deadlinebudget.config.Configs.method;
import static io.deadlinebudget.config.Configs.parse;
import static io.deadlinebudget.config.Configs.refusal;
import static io.deadlinebudget.config.Configs.retry;
import static io.deadlinebudget.config.Configs.retryWith;
import static io.deadlinebudget.config.Configs.warnings;
import static io.grpc.Status.Code.DEADLINE_EXCEEDED;
import static io.grpc.Status.Code.UNAVAILABLE;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Configs as they come out of YAML, property files and DNS. */
class OtherFormsTest {
  private static final String CLEAN =
      """
      {'loadBalancingConfig':[{'round_robin':{}}],
       'methodConfig':[{'name':[{'service':'a.B'},{'service':'shop.Store'}],'timeout':'2s',
         'waitForReady':true,
         'retryPolicy':{'maxAttempts':3,'initialBackoff':'0.01s','maxBackoff':'1s',
           'backoffMultiplier':2,'retryableStatusCodes':['ABORTED','UNAVAILABLE']}}]}
      """;

  @Test
  void kebabCaseKeysAndListsKeyedByIndexMeanTheSameAsTheCleanForm() {
    ServiceConfig config =
        parse(
            """
            {'load-balancing-config':{'0':{'round_robin':{}}},
             'method-config':{'0':{'name':{'1':{'service':'shop.Store'},'0':{'service':'a.B'}},
               'timeout':'2s','wait-for-ready':'true',
               'retry-policy':{'max-attempts':'3','initial-backoff':'0.01s','max-backoff':'1s',
                 'backoff-multiplier':'2',
                 'retryable-status-codes':{'0':'ABORTED','1':'UNAVAILABLE'}}}}}
            """);

    assertThat(method(config).entry()).isEqualTo(method(parse(CLEAN)).entry());
    assertThat(config.channelConfig()).isEqualTo(parse(CLEAN).channelConfig());
    assertThat(config.warnings()).isEmpty();
  }

  @Test
  void aMapMayKeyItsListsWithIntegers() {
    Map<String, ?> entry = Map.of("name", Map.of(0, Map.of()), "timeout", "2s");

    ServiceConfig config = ServiceConfig.parse(Map.of("methodConfig", Map.of(0, entry)));

    assertThat(method(config).timeout()).contains(ofSeconds(2));
  }

  @Test
  void aListKeyedByIndexMayHaveNoGap() {
    assertThat(refusal(() -> parse("{'methodConfig':{'0':{},'2':{}}}")))
        .hasMessageContaining("$.methodConfig: expected a list")
        .hasMessageContaining("1 is missing");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'UNAVAILABLE,DEADLINE_EXCEEDED'",
        "' unavailable , deadline-exceeded, '",
        "'14,4'",
        "['UNAVAILABLE, DEADLINE_EXCEEDED']"
      })
  void oneStringMayHoldSeveralCodes(String codes) {
    assertThat(retry(retryWith("['UNAVAILABLE']", codes)).retryableCodes())
        .containsExactly(DEADLINE_EXCEEDED, UNAVAILABLE);
    assertThat(
            method(entry("'hedgingPolicy':{'maxAttempts':2,'nonFatalStatusCodes':" + codes + "}"))
                .hedgingPolicy()
                .orElseThrow()
                .nonFatalCodes())
        .containsExactly(DEADLINE_EXCEEDED, UNAVAILABLE);
  }

  @Test
  void aBadCodeInAStringIsNamed() {
    assertThat(refusal(() -> retryWith("['UNAVAILABLE']", "'ABORTED,-14'")))
        .hasMessageContaining("retryableStatusCodes: expected a status code")
        .hasMessageEndingWith("but found \"-14\"");
  }

  @Test
  void aDnsRecordOrItsChoicesAreRefusedWithAPointerToTheConfigInside() {
    String choices = "[{'clientLanguage':['java'],'serviceConfig':" + CLEAN + "}]";

    for (String text :
        List.of(
            choices,
            "grpc_config=" + choices,
            "_grpc_config.store.example. 300 IN TXT 'grpc_config=" + choices + "'")) {
      assertThat(refusal(() -> parse(text)))
          .hasMessageContaining("DNS record")
          .hasMessageContaining("under its \"serviceConfig\" key");
    }
  }

  @Test
  void oneChoiceFromADnsRecordWarnsWithTheSamePointer() {
    assertThat(warnings(parse("{'serviceConfig':" + CLEAN + "}")))
        .singleElement()
        .asString()
        .contains("under its \"serviceConfig\" key");
  }
}
