package io.deadlinebudget.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class DeadlineHeaderTest {

  @ParameterizedTest
  @CsvSource({
    "GRPC_TIMEOUT, 7n, PT0.000000007S",
    "GRPC_TIMEOUT, 7u, PT0.000007S",
    "GRPC_TIMEOUT, 300m, PT0.3S",
    "GRPC_TIMEOUT, 2S, PT2S",
    "GRPC_TIMEOUT, 2M, PT2M",
    "GRPC_TIMEOUT, 99999999H, PT99999999H",
    "GRPC_TIMEOUT, 0m, PT0S",
    "ENVOY, 1500, PT1.5S",
    "ENVOY, 999999999999999999, PT999999999999999.999S",
    "CONNECT, 0, PT0S",
    "CONNECT, 250, PT0.25S",
    "EXPECT_WITHIN, 2, PT2S",
    "EXPECT_WITHIN, 0.30000000000000004, PT0.3S",
    "EXPECT_WITHIN, 999999999999999999.5, PT999999999999999999.5S"
  })
  void readsEachForm(DeadlineHeader header, String value, Duration expected) {
    assertThat(header.parse(value)).contains(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "GRPC_TIMEOUT, 300",
    "GRPC_TIMEOUT, 300ms",
    "GRPC_TIMEOUT, -1m",
    "GRPC_TIMEOUT, 1.5S",
    "GRPC_TIMEOUT, 100000000m",
    "GRPC_TIMEOUT, ٣m",
    "GRPC_TIMEOUT, ''",
    "GRPC_TIMEOUT,",
    "ENVOY, 0",
    "ENVOY, 000",
    "ENVOY, -5",
    "ENVOY, 99999999999999999999",
    "CONNECT, 12345678901",
    "EXPECT_WITHIN, 1e999999999",
    "EXPECT_WITHIN, NaN",
    "EXPECT_WITHIN, -0.5"
  })
  void readsAnythingElseAsAbsent(DeadlineHeader header, String value) {
    assertThat(header.parse(value)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "GRPC_TIMEOUT, PT0.05S, 50000000n",
    "GRPC_TIMEOUT, PT0.3000009S, 300000u",
    "GRPC_TIMEOUT, PT1000S, 1000000m",
    "ENVOY, PT0.2999S, 299",
    "CONNECT, PT2S, 2000",
    "EXPECT_WITHIN, PT0.2999S, 0.299"
  })
  void writesATimeoutRoundedDown(DeadlineHeader header, Duration timeout, String expected) {
    assertThat(header.format(timeout)).isEqualTo(expected);
  }

  @ParameterizedTest
  @EnumSource
  void writesAPositiveValueThatItCanReadWhateverTheTimeout(DeadlineHeader header) {
    Duration forever = ChronoUnit.FOREVER.getDuration();
    for (Duration timeout : new Duration[] {Duration.ofDays(-1), Duration.ZERO, forever}) {
      assertThat(header.parse(header.format(timeout)).orElseThrow()).isPositive();
    }
  }
}
