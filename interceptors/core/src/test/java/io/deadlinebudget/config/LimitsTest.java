package io.deadlinebudget.config;

import static io.deadlinebudget.config.Configs.entries;
import static io.deadlinebudget.config.Configs.entry;
import static io.deadlinebudget.config.Configs.method;
import static io.deadlinebudget.config.Configs.parse;
import static io.deadlinebudget.config.Configs.refusal;
import static io.deadlinebudget.config.Configs.retryWith;
import static io.deadlinebudget.config.Configs.warnings;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class LimitsTest {
  private static final int LIMIT = 4 * 1024 * 1024;

  /** Quadratic work on this many names, all with one hash code, would take many minutes. */
  @Test
  @Timeout(30)
  void aConfigOfExactlyFourMebibytesLoadsEvenIfItsNamesCollide() {
    StringBuilder json = new StringBuilder("{'methodConfig':[{'maxRequestMessageBytes':1,'name':[");
    int names = 0;
    while (json.length() < LIMIT - 100) {
      json.append("{'service':'").append(collidingName(names++)).append("'},");
    }
    json.append("{'service':'last'}]}]}");
    json.append(" ".repeat(LIMIT - json.length()));

    ServiceConfig config = parse(json.toString());

    assertThat(names).isGreaterThan(80_000);
    for (int i = 0; i < names; i++) {
      assertThat(config.forMethod(collidingName(i) + "/M")).isPresent();
    }
    assertThat(refusal(() -> parse(json + " "))).hasMessageContaining("4 MiB");
  }

  @Test
  @Timeout(30)
  void oneHugeValueIsReadInLinearTime() {
    String zeros = "0".repeat(LIMIT - 1000);

    assertThat(method(entry("'timeout':'" + zeros + "1s'")).timeout()).contains(ofSeconds(1));
    assertThat(refusal(() -> entry("'timeout':'" + zeros + "'")).path()).endsWith("timeout");
    assertThat(refusal(() -> retryWith(":3", ":'1" + zeros + "'")).path()).endsWith("maxAttempts");
  }

  @Test
  void theSizeLimitCountsBytes() {
    assertThat(refusal(() -> parse("{'a':'" + "é".repeat(LIMIT / 2) + "'}")))
        .hasMessageContaining("4 MiB");
  }

  @Test
  void sixtyFourLevelsLoadAndSixtyFiveDoNot() {
    assertThat(parse(nested(64)).warnings()).hasSize(1);
    assertThat(ServiceConfig.parse(nestedMap(64)).warnings()).hasSize(1);
    assertThat(refusal(() -> parse(nested(65)))).hasMessageContaining("64 levels");
    assertThat(refusal(() -> ServiceConfig.parse(nestedMap(65)))).hasMessageContaining("64 levels");
  }

  @Test
  void warningsPastAHundredAreOnlyCounted() {
    Logger logger = Logger.getLogger(ServiceConfig.class.getName());
    logger.setLevel(Level.OFF);
    try {
      assertThat(warnings(entries("{},".repeat(999) + "{}")))
          .hasSize(101)
          .endsWith("$: 900 more warnings are not shown");
    } finally {
      logger.setLevel(null);
    }
  }

  @Test
  void oversizedInputIsRefusedUnderASmallHeap(@TempDir Path folder) throws Exception {
    Path huge = folder.resolve("huge.json");
    try (RandomAccessFile file = new RandomAccessFile(huge.toFile(), "rw")) {
      file.setLength(64 * 1024 * 1024);
    }
    Path deep = Files.writeString(folder.resolve("deep.json"), "[".repeat(LIMIT));
    Path deepAtTheEnd =
        Files.writeString(
            folder.resolve("late.json"), "[" + "[1],".repeat(LIMIT / 4 - 100) + "[".repeat(99));

    assertThat(
            runWithHeap(
                "32m",
                folder,
                SmallHeap.class,
                huge.toString(),
                deep.toString(),
                deepAtTheEnd.toString()))
        .containsSubsequence("4 MiB", "64 levels", "64 levels", "64 levels", "4 MiB");
  }

  @Test
  void aFullSizeConfigOfTinyValuesLoadsInAHeapOf128Megabytes(@TempDir Path folder)
      throws Exception {
    assertThat(runWithHeap("128m", folder, TinyValues.class).lines())
        .containsExactlyElementsOf(TinyValues.SHAPES);
  }

  /** Loads a config of nearly 4 MiB for each shape of element, and prints the shape. */
  static final class TinyValues {
    static final List<String> SHAPES =
        List.of("{'':1}", "{'':[[[[[[[[1,1]]]]]]]]}", "{'name':[{'service':'#'}]}");

    private TinyValues() {}

    public static void main(String[] args) {
      LogManager.getLogManager().reset();
      for (String shape : SHAPES) {
        StringBuilder elements = new StringBuilder("{}");
        for (int i = 0; elements.length() < LIMIT - 100; i++) {
          elements.append(',').append(shape.replace("#", Integer.toString(i, 36)));
        }
        entries(elements.toString());
        System.out.println(shape);
      }
    }
  }

  /** Runs a class in a JVM of its own, which must succeed, and returns what it printed. */
  private static String runWithHeap(String heap, Path folder, Class<?> main, String... args)
      throws Exception {
    Path output = folder.resolve("output");
    ProcessBuilder java =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx" + heap,
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path"),
            main.getName());
    java.command().addAll(List.of(args));
    Process process = java.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      assertThat(process.waitFor(60, TimeUnit.SECONDS)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    assertThat(process.exitValue()).as(Files.readString(output)).isZero();
    return Files.readString(output);
  }

  /** Prints the refusal of each file, of a cyclic map, and of a map with 2^60 paths through it. */
  static final class SmallHeap {
    private SmallHeap() {}

    public static void main(String[] files) {
      for (String file : files) {
        System.out.println(refusal(() -> ServiceConfig.read(Path.of(file))).getMessage());
      }
      Map<String, Object> cyclic = new HashMap<>();
      cyclic.put("a", List.of(cyclic));
      Map<String, ?> doubling = Map.of();
      for (int i = 0; i < 60; i++) {
        doubling = Map.of("a", doubling, "b", doubling);
      }
      for (Map<String, ?> map : List.of(cyclic, doubling)) {
        System.out.println(refusal(() -> ServiceConfig.parse(map)).getMessage());
      }
    }
  }

  private static String collidingName(int index) {
    StringBuilder name = new StringBuilder();
    for (int bit = 0; bit < 17; bit++) {
      name.append(((index >> bit) & 1) == 0 ? "Aa" : "BB");
    }
    return name.toString();
  }

  private static String nested(int levels) {
    return "{'a':".repeat(levels) + "1" + "}".repeat(levels);
  }

  private static Map<String, ?> nestedMap(int levels) {
    return Map.of("a", levels == 1 ? 1 : nestedMap(levels - 1));
  }
}
