package io.deadlinebudget.demo.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.demo.cli.Demo.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CommandLineTest {
  @TempDir Path dir;

  @Test
  void configShowsAMethodsPolicyItsSourceAndTheWarnings() throws IOException {
    String file =
        write("{'methodConfig': [{'name': [{'service': 'a.B'}], 'timeout': '2s'}], 'x': 1}");

    Result result = Demo.run("config", file, "a.B/C");

    assertThat(result.exit()).isZero();
    assertThat(result.out())
        .contains("a.B/C", "$.methodConfig[0] (a.B): timeout 2s", "warning at $.x");
    assertThat(Demo.run("config", file, "a.Other/C").out()).contains("no entry applies");
  }

  @Test
  void theDemosOwnConfigHasNoWarnings() {
    assertThat(Demo.run("config", "src/main/resources/service-config.json").out())
        .contains("shop.Store/GetPayment", "hedged 0.06s apart", "no warnings");
  }

  @ParameterizedTest
  @CsvSource({"config, 1", "orders --service-config, 2"})
  void aBadOrMissingConfigIsRefusedWithItsCauseAndNoStackTrace(String command, int exit)
      throws IOException {
    String file = write("{'methodConfig': [{'name': [{}], 'timeout': '100ms'}]}");

    Result bad = run(command, file);
    Result missing = run(command, dir.resolve("missing.json").toString());

    assertThat(bad.exit()).isEqualTo(missing.exit()).isEqualTo(exit);
    assertThat(bad.err()).contains("$.methodConfig[0].timeout", "100ms").doesNotContain("\tat ");
    assertThat(missing.err()).contains("NoSuchFile", "missing.json").doesNotContain("\tat ");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "call --deadline | 300 | such as 300ms or 2s, but got '300'",
        "call --deadline | 0ms | 1 to 999999",
        "orders --store | localhost | HOST:PORT",
        "orders --store | localhost:1,localhost:65536 | but got 'localhost:65536'",
        "store --port | 70000 | a port from 0 to 65535",
        "store --fault | sad | slow-cache",
        "store --stock | --observe-only | mutually exclusive",
        "config any.json | Query | pkg.Service/Method",
        "scenes --only | finale | hung-database"
      })
  void aBadArgumentIsRefusedWithWhatIsAllowed(String command, String value, String message) {
    Result result = run(command, value);

    assertThat(result.exit()).isEqualTo(2);
    assertThat(result.err().lines().findFirst().orElseThrow()).contains(message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"scenes", "gateway", "orders", "store", "call", "config"})
  void everyCommandHasHelp(String command) {
    Result result = Demo.run(command, "--help");

    assertThat(result.exit()).isZero();
    assertThat(result.out()).startsWith("Usage: demo " + command);
  }

  @Test
  void aServiceRunsUnderThePolicyFileThatItIsGiven() throws Exception {
    String file = write("{'inbound': {'*': {'minimum': '1h'}}}");
    try (Demo demo = new Demo()) {
      String gateway = demo.start("gateway", "--policy", file).grpc();

      Result call = Demo.run("call", "--gateway", gateway, "--deadline", "20s");

      assertThat(call.out() + call.err()).contains("service=gateway", "limit=minimum");
    }
  }

  private static Result run(String words, String last) {
    return Demo.run((words.replace(' ', '\n') + "\n" + last).lines().toArray(String[]::new));
  }

  private String write(String json) throws IOException {
    return Files.writeString(dir.resolve("config.json"), json.replace('\'', '"')).toString();
  }
}
