package io.deadlinebudget.internal.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Verdict;
import io.grpc.InternalMetadata;
import io.grpc.Metadata;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A Jazzer target for all that the library reads from a peer's headers and trailers. */
public class PeerHeadersFuzzTest {
  private static final List<String> NAMES =
      List.of(
          "deadline-budget-verdict",
          "grpc-retry-pushback-ms",
          "grpc-previous-rpc-attempts",
          "deadline-budget-retried",
          "deadline-budget-priority",
          "deadline-budget-caller");
  private static final String VALID =
      "service=store;method=shop.Store/Get;limit=cap;stage=waiting;budget_us=50000;spent_us=50200";

  /** Each line of the input is one value of every header. */
  public static void fuzzerTestOneInput(byte[] data) {
    Metadata metadata = received(new String(data, ISO_8859_1).split("\n", -1));

    assertThat(RetryHeaders.pushback(metadata))
        .isBetween(RetryHeaders.STOP, TimeUnit.MILLISECONDS.toNanos(Integer.MAX_VALUE));
    var unused = RetryHeaders.isRetried(metadata);
    PriorityHeaders.Rank rank = PriorityHeaders.rank(metadata);
    if (rank != null) {
      assertThat(rank.cohort()).isBetween(PriorityHeaders.NO_COHORT, PriorityHeaders.COHORTS - 1);
    }
    String caller = PriorityHeaders.caller(metadata);
    if (caller != null) {
      assertThat(caller).matches("[A-Za-z0-9._-]{1,64}");
    }
    Verdict.from(metadata)
        .ifPresent(
            verdict -> {
              assertThat(verdict.toString()).matches("[ -~]{1,512}");
              Metadata forwarded = new Metadata();
              verdict.writeTo(forwarded);
              assertThat(Verdict.from(forwarded)).contains(verdict);
            });
  }

  /** Makes metadata from raw bytes as a transport does, without the checks of {@code put}. */
  private static Metadata received(String... values) {
    List<byte[]> fields = new ArrayList<>();
    for (String name : NAMES) {
      for (String value : values) {
        fields.add(name.getBytes(ISO_8859_1));
        fields.add(value.getBytes(ISO_8859_1));
      }
    }
    return InternalMetadata.newMetadata(fields.toArray(byte[][]::new));
  }

  static Stream<String> awkwardValues() {
    return Stream.of(
        "",
        "-5",
        "9".repeat(1_000_000),
        "ÿþ\0\r",
        "1\n".repeat(10_000),
        ";".repeat(1000),
        "critical;127",
        "low;128",
        VALID,
        VALID.replace("store", "a\r\u001b[31mé%n"),
        VALID.replace("store", "s".repeat(900)),
        VALID.replace("50000", "-1"),
        VALID.replace("50000", "999999999999999999") + ";needed_us=999999999999999999");
  }

  @ParameterizedTest(name = "value {index}")
  @MethodSource("awkwardValues")
  void hugeRepeatedNegativeOrNonAsciiValuesAreReadWithinBounds(String value) {
    fuzzerTestOneInput(value.getBytes(ISO_8859_1));
  }

  @Test
  void aVerdictFromALaterReleaseIsReadAsFarAsItIsKnown() {
    Metadata trailers = received(VALID.replace("waiting", "dozing") + ";colour=red");

    assertThat(Verdict.from(trailers).orElseThrow())
        .hasToString(
            "verdict: service=store method=shop.Store/Get limit=cap budget=50ms spent=50.2ms"
                + " (running)");
  }

  @Test
  void aMalformedOrOversizedVerdictIsNone() {
    assertThat(Verdict.from(received(VALID.replace("cap", "whim")))).isEmpty();
    assertThat(Verdict.from(received(VALID + ";pad=" + "x".repeat(1024)))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"0, false", "-1, false", "many, false", "2, true"})
  void onlyAPositiveCountOfPreviousAttemptsMeansARetry(String count, boolean retried) {
    assertThat(RetryHeaders.isRetried(received(count))).isEqualTo(retried);
  }
}
