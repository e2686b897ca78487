package io.deadlinebudget.policy;

import static io.deadlinebudget.policy.BudgetPolicyTest.parse;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyFaultsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'inbound':{'*':{'cap':50}}        | inbound.*.cap     | with a unit (ns, us, ms, s, m or h)
          'inbound':{'*':{'cap':'50'}}      | inbound.*.cap     | but found "50"
          'inbound':{'*':{'cap':'0ms'}}     | inbound.*.cap     | above zero
          'inbound':{'*':{'cap':'-1s'}}     | inbound.*.cap     | but found "-1s"
          'inbound':{'*':{'cap':'1,5s'}}    | inbound.*.cap     | but found "1,5s"
          'inbound':{'*':{'cpa':'1s'}}      | inbound.*.cpa     | unknown key; write cap, or another
          'inbund':{}                       | inbund            | write inbound, or another
          'methodConfig':[]                 | methodConfig      | unknown key; write one of
          'inbound':{'a.B/*':{}}            | inbound.a.B/*     | unless it is *, a name must be pkg.Service
          'inbound':{'a.B':{'calls':[]}}    | inbound.a.B.calls | one inbound method or one entry
          'entries':{'job':{'calls':['a']}} | entries.job.calls[0] | pkg.Service/Method, but was "a"
          'entries':{'job':{'calls':[{}]}}  | entries.job.calls[0] | {"parallel": [...]}
          'scopes':{'a ':{}}                | `scopes.a `       | no spaces round it
          'scopes':{'a':{'priority':'top'}} | scopes.a.priority | [critical, normal, low, background]
          'scopes':{'a':{'defaultTimeout':'none'}}   | scopes.a.defaultTimeout | but found "none"
          'scopes':{'a':{'cap':'1s','minimum':'2s'}} | scopes.a.minimum | 2s is not below the cap of 1s
          'inbound':{'*':{'cap':'1s','minimum':'1s'}}| inbound.*.minimum | not below the cap
          'scopes':{'a':{'interrupt':true}} | scopes.a.interrupt | inbound or entries, but was scopes
          'outbound':{'*':{'interrupt':true}} | outbound.*.interrupt | inbound or entries
          'mode':'audit'                    | mode              | [enforce, observe], but found "audit"
          'mode':'observe','mode':'enforce' | mode              | twice with different values
          'service':'a b'                   | service           | but was "a b"
          'reserve':0.1                     | reserve           | {"fraction": 0.1}
          'reserve':{'fraction':10}         | reserve.fraction  | less than 1, but was 10
          'reserve':{'fraction':0.1,'fixed':'1s'}    | reserve  | keep one kind
          'admission':{'*':{'concurrency':0}}        | admission.*.concurrency | "adaptive", "none"
          'admission':{'*':{'queueBound':2000000}}   | admission.* | but was 2000000
          'retryBudget':{'retryCost':-1}    | retryBudget       | retry cost must be from 0
          'version':2,'later':1             | version           | the newest that this release reads
          """)
  void aBadSettingIsRefusedWithItsPathItsValueAndWhatIsAllowed(
      String settings, String path, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse("{" + settings + "}"))
        .withMessageStartingWith("Bad policy at $." + path + ": ")
        .withMessageContaining(message);
  }

  @Test
  void aHalfWrittenFileIsRefusedWhereverItEnds() throws IOException {
    String whole =
        Files.readString(Path.of("src/test/resources/policy-seeds/version-1.json")).strip();

    for (int length = 0; length < whole.length(); length++) {
      String part = whole.substring(0, length);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> BudgetPolicy.parse(part))
          .withMessageContaining("JSON");
    }
  }

  @Test
  void aFileHasTheLimitsOfAServiceConfigAndIsNamedInARefusal(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("orders.json");

    Files.writeString(file, "\uFEFF{\r\n\"edge\": true\r\n}\r\n");
    assertThat(BudgetPolicy.read(file).edge()).contains(true);

    Files.writeString(file, "{}", UTF_16);
    assertRefused(file, "save it as UTF-8");
    Files.writeString(file, "{}" + " ".repeat(4 << 20));
    assertRefused(file, "4 MiB");
    Files.writeString(file, "[".repeat(65));
    assertRefused(file, "64 levels");
  }

  @ParameterizedTest
  @ValueSource(strings = {"90s", "1.5m", "90000 ms", ".025h", "90000000us", " 90000000000ns"})
  void aDurationMayHaveAnyUnit(String time) {
    assertThat(parse("{'scopes':{'a':{'default-timeout':'" + time + "'}}}"))
        .isEqualTo(parse("{'scopes':{'a':{'defaultTimeout':'90s'}}}"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'reserve':{'fixed':'80ms'},'inbound':{'*':{'cap':'50ms'}} | $.reserve: the reserve of 80ms takes all of the 50ms at $.inbound.*.cap
          'reserve':{'fixed':'1s'},'entries':{'job':{'defaultTimeout':'1s'}} | $.reserve: the reserve of 1s takes all of the 1s at $.entries.job.defaultTimeout
          'inbound':{'*':{'cap':'100ms'}},'outbound':{'a.B':{'minimum':'95ms'}} | $.outbound.a.B.minimum: the minimum of 95ms is above the 90ms that the cap at $.inbound.*.cap leaves
          'inbound':{'a.B/C':{'cap':'50ms'}},'scopes':{'*':{'minimum':'60ms'}} | $.scopes.*.minimum: the minimum of 60ms is above the 45ms
          'outbound':{'*':{'defaultTimeout':'1s'},'a.B':{'minimum':'2s'}} | $.outbound.a.B.minimum: the minimum of 2s is above the default timeout of 1s
          'admission':{'*':{'concurrency':'none','queueBound':1}} | $.admission.*: the concurrency is "none"
          'inbound':{'*':{'cap':'1s'},'a.B':{'defaultTimeout':'2s'}} | $.inbound.a.B.defaultTimeout: the default timeout of 2s is cut to the cap of 1s
          """)
  void aSettingThatAnotherDefeatsLoadsWithOneWarning(String settings, String warning) {
    assertThat(parse("{" + settings + "}").warnings())
        .singleElement()
        .asString()
        .startsWith(warning);
  }

  @ParameterizedTest
  @ValueSource(strings = {"2s", "none"})
  void anOutboundMinimumThatSomeMethodCanMeetIsNoWarning(String cap) {
    assertThat(
            parse(
                    "{'inbound':{'*':{'cap':'50ms'},'a.B/C':{'cap':'%s'}},".formatted(cap)
                        + "'outbound':{'*':{'minimum':'60ms'}}}")
                .warnings())
        .isEmpty();
  }

  private static void assertRefused(Path file, String problem) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BudgetPolicy.read(file))
        .withMessageStartingWith("Bad policy " + file + " at $")
        .withMessageContaining(problem);
  }
}
