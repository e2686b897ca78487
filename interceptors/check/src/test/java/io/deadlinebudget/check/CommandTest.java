package io.deadlinebudget.check;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandTest {
  private static final String FOLDER = "src/test/resources/shop/";
  private static final String SHOP =
      " ~gateway.json ~orders.json ~store.json --service-config ~retries.json";

  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  @Test
  void aChainThatDoesNotFitFailsWithTheReportThatTheManualShows() throws IOException {
    assertThat(run("check --deadline 300ms" + SHOP)).isEqualTo(1);

    assertThat(out.toString()).contains("sequence-cannot-fit");
    assertThat(Files.readString(Path.of("../../docs/check.md")))
        .contains(out.toString().replace(FOLDER, ""));
  }

  @Test
  void jsonHasTheFindingsTheCountsAndTheWorstCase() {
    assertThat(run("check --deadline 0.3s --format json" + SHOP)).isEqualTo(1);

    JsonObject report = JsonParser.parseString(out.toString()).getAsJsonObject();
    JsonObject finding = report.getAsJsonArray("findings").get(0).getAsJsonObject();
    JsonObject entry = report.getAsJsonArray("entries").get(0).getAsJsonObject();
    assertThat(report.get("passed").getAsBoolean()).isFalse();
    assertThat(finding.get("file").getAsString()).isEqualTo(FOLDER + "orders.json");
    assertThat(finding.get("path").getAsString()).isEqualTo("$.outbound.shop.Store/GetCached.cap");
    assertThat(entry.getAsJsonObject("mostCalls").get("shop.Store/Query").getAsInt()).isEqualTo(5);
    assertThat(entry.getAsJsonArray("worstCase").get(1).toString())
        .contains("\"grantedMillis\":270");
  }

  @Test
  void warningsFailOnlyAStrictCheck() {
    assertThat(run("check --deadline 1s --strict" + SHOP)).isZero();
    assertThat(run("check --deadline 1s ~gateway.json")).isZero();
    assertThat(run("check --deadline 1s --strict ~gateway.json")).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          check ~store.json                                | Missing required option
          check --deadline 300 ~store.json                 | with a unit
          check --deadline 0ms ~store.json                 | more than zero
          check --deadline 1s ~absent.json                 | absent.json: there is no such file
          check --deadline 1s ~retries.json                | retries.json at $.methodConfig: unknown key
          check --deadline 1s --entry nothing ~store.json  | one of [shop.Store/Query]
          check --deadline 1s ~store.json --service-config stor=~retries.json | the services are [store]
          """)
  void badInputEndsWithTwoAndTheCause(String line, String cause) {
    assertThat(run(line)).isEqualTo(2);

    assertThat(err.toString()).contains(cause).doesNotContain("\tat ");
    assertThat(out.toString()).isEmpty();
  }

  private int run(String line) {
    return Main.commandLine()
        .setOut(new PrintWriter(out))
        .setErr(new PrintWriter(err))
        .execute(line.replace("~", FOLDER).split(" "));
  }
}
