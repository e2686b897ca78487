package io.deadlinebudget.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.policy.BudgetPolicy.Section;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A Jazzer target, whose seeds the build replays; docs/reliability.md has the command to fuzz. */
public class PolicyFuzzTest {
  private static final String ONE_SHORT_LINE = "[ -~]{1,1200}";

  public static void fuzzerTestOneInput(byte[] data) {
    BudgetPolicy policy;
    try {
      policy = BudgetPolicy.empty().overlaidWith(BudgetPolicy.parse(new String(data, UTF_8)));
    } catch (IllegalArgumentException e) {
      assertThat(e.getMessage()).matches(ONE_SHORT_LINE).startsWith("Bad policy at $");
      return;
    }
    policy.warnings().forEach(warning -> assertThat(warning.toString()).matches(ONE_SHORT_LINE));
    assertThat(BudgetPolicy.parse(policy.toJson())).isEqualTo(policy);
    assertThat(policy.overlaidWith(policy)).isEqualTo(policy);
    for (Section section : Section.values()) {
      policy
          .hops(section)
          .forEach(
              (name, own) ->
                  own.cap()
                      .ifPresent(
                          cap -> assertThat(policy.resolve(section, name).cap()).contains(cap)));
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anyInputLoadsAndIsWrittenBackEqualOrIsRefusedInOneLine(Path seed) throws IOException {
    fuzzerTestOneInput(Files.readAllBytes(seed));
  }

  static List<Path> seeds() throws IOException {
    try (Stream<Path> files = Files.list(Path.of("src/test/resources/policy-seeds"))) {
      return files.sorted().toList();
    }
  }
}
