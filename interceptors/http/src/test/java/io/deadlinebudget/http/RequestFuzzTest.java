package io.deadlinebudget.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A Jazzer target for what the filter reads of a request: its deadline headers and its path. */
public class RequestFuzzTest {

  /**
   * The first line of the input is the value of every header, and a route in the policy. The second
   * and third are the request's method and path.
   */
  public static void fuzzerTestOneInput(byte[] data) {
    String[] lines = (new String(data, ISO_8859_1) + "\n\n").split("\n", -1);

    for (DeadlineHeader header : DeadlineHeader.values()) {
      header.parse(lines[0]).ifPresent(timeout -> isPassedOnAndNeverGrows(header, timeout));
    }
    String name = new RouteNames().of(lines[1], lines[2], "/", policyWith(lines[0]));
    if (!name.equals(lines[0])) {
      assertThat(name).matches("(GET|POST|PUT|PATCH|DELETE|OPTIONS|OTHER) /\\*");
    }
  }

  private static void isPassedOnAndNeverGrows(DeadlineHeader header, Duration timeout) {
    assertThat(timeout.isNegative()).isFalse();
    Duration passedOn = header.parse(header.format(timeout)).orElseThrow();
    Duration least = Duration.ofMillis(1);
    assertThat(passedOn)
        .isPositive()
        .isLessThanOrEqualTo(timeout.compareTo(least) < 0 ? least : timeout);
  }

  private static BudgetPolicy policyWith(String route) {
    try {
      return BudgetPolicy.empty().withHop(Section.ENTRIES, route, HopPolicy.defaults());
    } catch (IllegalArgumentException noName) {
      return BudgetPolicy.empty();
    }
  }

  static Stream<String> awkwardValues() {
    return Stream.of(
        "",
        "0",
        "99999999H",
        "999999999999999999.999999999999999999",
        "9".repeat(1_000_000),
        "0".repeat(1_000_000) + "1",
        "ÿþ\0\r",
        " /*\n\n",
        "GET /*\nHEAD\n" + "/".repeat(100_000),
        "GET /a/{id}/**\nGET\n/a//b/c",
        "GET /{\nINVENTED\n/{");
  }

  @ParameterizedTest(name = "value {index}")
  @MethodSource("awkwardValues")
  void hugeEmptyOrNonAsciiValuesAreReadWithinBounds(String value) {
    fuzzerTestOneInput(value.getBytes(ISO_8859_1));
  }
}
