package io.deadlinebudget.http;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An HTTP header in which a caller says how long it will wait. Later releases may add more. */
public enum DeadlineHeader {
  /** {@code grpc-timeout}: up to 8 digits and one of the units {@code H M S m u n}. */
  GRPC_TIMEOUT("grpc-timeout", "[0-9]{1,8}[HMSmun]"),

  /** {@code x-envoy-expected-rq-timeout-ms}: milliseconds, where 0 means no limit. */
  ENVOY("x-envoy-expected-rq-timeout-ms", "(?!0+$)[0-9]{1,18}"),

  /** {@code Connect-Timeout-Ms}: up to 10 digits of milliseconds. */
  CONNECT("Connect-Timeout-Ms", "[0-9]{1,10}"),

  /** {@code Expect-Within}: decimal seconds. */
  EXPECT_WITHIN("Expect-Within", "[0-9]{1,18}(\\.[0-9]{1,18})?");

  /** The letters of {@link #GRPC_UNITS}, in the same order. */
  private static final String GRPC_LETTERS = "numSMH";

  private static final List<ChronoUnit> GRPC_UNITS =
      List.of(
          ChronoUnit.NANOS,
          ChronoUnit.MICROS,
          ChronoUnit.MILLIS,
          ChronoUnit.SECONDS,
          ChronoUnit.MINUTES,
          ChronoUnit.HOURS);

  private static final long MOST_IN_8_DIGITS = 99_999_999;
  private static final long MOST_IN_10_DIGITS = 9_999_999_999L;
  private static final int MILLI_DECIMALS = 3;
  private static final int NANO_DECIMALS = 9;

  private final String headerName;
  private final Pattern form;

  DeadlineHeader(String headerName, String form) {
    this.headerName = headerName;
    this.form = Pattern.compile(form);
  }

  /** Returns the header's name. */
  public String headerName() {
    return headerName;
  }

  /**
   * Reads the header's value. A missing, malformed or negative one reads as absent, and so does one
   * with too many digits. Zero means that the time is up, except to Envoy.
   */
  public Optional<Duration> parse(@Nullable String value) {
    if (value == null || !form.matcher(value).matches()) {
      return Optional.empty();
    }
    return Optional.of(
        switch (this) {
          case GRPC_TIMEOUT -> parseGrpc(value);
          case ENVOY, CONNECT -> Duration.ofMillis(Long.parseLong(value));
          case EXPECT_WITHIN -> parseSeconds(new BigDecimal(value));
        });
  }

  /**
   * Returns the header's value for a timeout. It is rounded down to what the header can say, but
   * never to zero, which some servers read as no limit.
   */
  public String format(Duration timeout) {
    long nanos = Math.max(1, TimeUnit.NANOSECONDS.convert(timeout));
    long millis = Math.max(1, Math.min(MOST_IN_10_DIGITS, TimeUnit.NANOSECONDS.toMillis(nanos)));
    return switch (this) {
      case GRPC_TIMEOUT -> formatGrpc(nanos);
      case ENVOY, CONNECT -> Long.toString(millis);
      case EXPECT_WITHIN -> BigDecimal.valueOf(millis, MILLI_DECIMALS).toPlainString();
    };
  }

  private static Duration parseGrpc(String value) {
    int last = value.length() - 1;
    ChronoUnit unit = GRPC_UNITS.get(GRPC_LETTERS.indexOf(value.charAt(last)));
    return Duration.of(Long.parseLong(value.substring(0, last)), unit);
  }

  private static Duration parseSeconds(BigDecimal seconds) {
    long nanos = seconds.remainder(BigDecimal.ONE).movePointRight(NANO_DECIMALS).longValue();
    return Duration.ofSeconds(seconds.longValue(), nanos);
  }

  /** Takes the finest unit that fits. Any number of nanoseconds fits as hours. */
  private static String formatGrpc(long nanos) {
    for (int unit = 0; ; unit++) {
      long count = nanos / GRPC_UNITS.get(unit).getDuration().toNanos();
      if (count <= MOST_IN_8_DIGITS) {
        return Long.toString(count) + GRPC_LETTERS.charAt(unit);
      }
    }
  }
}
