package io.deadlinebudget.config;

import static io.deadlinebudget.config.Configs.buildChannel;
import static io.deadlinebudget.config.Configs.method;
import static io.deadlinebudget.config.Configs.refusal;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConfigFileTest {
  private static final String JSON =
      "{\n\"methodConfig\": [{\"name\": [{}],\n\"timeout\": \"1.5s\"}]\n}";

  @TempDir Path folder;

  @Test
  void aByteOrderMarkAndWindowsLineEndsChangeNothing() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("a.json"), "\uFEFF" + JSON.replace("\n", "\r\n\t") + "\r\n");

    assertThat(method(ServiceConfig.read(file)).timeout()).contains(ofMillis(1500));
  }

  @Test
  void aFileInAnotherEncodingIsRefusedWithTheFix() throws IOException {
    Path file = Files.writeString(folder.resolve("a.json"), JSON, UTF_16);

    assertThat(refusal(() -> ServiceConfig.read(file))).hasMessageContaining("save it as UTF-8");
  }

  @Test
  void aRefusalNamesTheFile() throws IOException {
    Path file = Files.writeString(folder.resolve("a.json"), JSON.replace("1.5s", "soon"));

    ServiceConfigException refusal = refusal(() -> ServiceConfig.read(file));

    assertThat(refusal).hasMessageContaining(file + " at $.methodConfig[0].timeout");
    assertThat(refusal.path()).isEqualTo("$.methodConfig[0].timeout");
  }

  @Test
  void aMissingFileIsAnIoException() {
    assertThatThrownBy(() -> ServiceConfig.read(folder.resolve("absent.json")))
        .isInstanceOf(NoSuchFileException.class);
  }

  /** The sample has the habits of generated client libraries, which grpc-java itself refuses. */
  @Test
  void aConfigAsApiVendorsPublishThemLoadsAndGivesAChannelThatBuilds() throws IOException {
    ServiceConfig config =
        ServiceConfig.read(Path.of("src/test/resources/service-config-seeds/vendor-style.json"));

    assertThat(method(config).retryPolicy().orElseThrow().maxAttempts()).isEqualTo(5);
    assertThat(config.warnings())
        .extracting(ServiceConfig.Warning::path)
        .containsExactly(
            "$.methodConfig[0].retryPolicy.maxAttempts",
            "$.methodConfig[0].name[2]",
            "$.methodConfig[1].retryPolicy.retryableStatusCodes",
            "$.methodConfig[2].timeout",
            "$.methodConfig[2].retryPolicy.maxAttempts");
    assertThatCode(() -> buildChannel(config)).doesNotThrowAnyException();
  }
}
