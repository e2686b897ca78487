package io.deadlinebudget.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.reflect.TypeToken;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A Jazzer target, whose seeds the build replays; docs/reliability.md has the command to fuzz.
 * Jazzer's JUnit extension is not used, because it instruments every other test in the JVM.
 */
public class ServiceConfigFuzzTest {
  private static final Logger logger = Logger.getLogger(ServiceConfig.class.getName());
  private static final Gson GSON = new Gson();
  private static final String ONE_SHORT_LINE = "[ -~]{1,1200}";

  public static void fuzzerInitialize() {
    logger.setLevel(Level.OFF);
  }

  public static void fuzzerTestOneInput(byte[] data) {
    String json = new String(data, UTF_8);
    ServiceConfig config;
    try {
      config = ServiceConfig.parse(json);
    } catch (ServiceConfigException e) {
      assertThat(e.getMessage()).matches(ONE_SHORT_LINE).contains(e.path());
      return;
    }
    config.warnings().forEach(warning -> assertThat(warning.toString()).matches(ONE_SHORT_LINE));

    ServiceConfig fromMap =
        ServiceConfig.parse(
            GSON.fromJson(
                GSON.fromJson(json, JsonElement.class), new TypeToken<Map<String, Object>>() {}));
    assertThat(fromMap.throttling()).isEqualTo(config.throttling());
    for (String name : List.of("shop.Store/GetCached", "shop.Store/Query", "a.B/C")) {
      config.forMethod(name).ifPresent(ServiceConfigFuzzTest::checkRanges);
      assertThat(fromMap.forMethod(name).toString()).isEqualTo(config.forMethod(name).toString());
    }

    // Whether a load-balancing policy exists is the channel's own business.
    if (config.channelConfig().keySet().stream().noneMatch(key -> key.startsWith("load"))) {
      Configs.buildChannel(config);
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anyInputLoadsWithinTheStatedRangesOrIsRefusedInOneLine(Path seed) throws IOException {
    fuzzerTestOneInput(Files.readAllBytes(seed));
  }

  static List<Path> seeds() throws IOException {
    try (Stream<Path> files = Files.list(Path.of("src/test/resources/service-config-seeds"))) {
      return files.sorted().toList();
    }
  }

  private static void checkRanges(MethodConfig method) {
    method.timeout().ifPresent(timeout -> assertThat(timeout.toNanos()).isPositive());
    method
        .retryPolicy()
        .ifPresent(
            retry -> {
              assertThat(method.hedgingPolicy()).isEmpty();
              assertThat(retry.maxAttempts()).isBetween(2, 5);
              assertThat(retry.initialBackoff().toNanos()).isPositive();
              assertThat(retry.maxBackoff().toNanos()).isPositive();
              assertThat(retry.backoffMultiplier()).isPositive().isFinite();
              assertThat(retry.retryableCodes()).doesNotContain(Status.Code.OK);
            });
    method
        .hedgingPolicy()
        .ifPresent(
            hedging -> {
              assertThat(hedging.maxAttempts()).isBetween(2, 5);
              assertThat(hedging.hedgingDelay().toNanos()).isNotNegative();
            });
  }
}
