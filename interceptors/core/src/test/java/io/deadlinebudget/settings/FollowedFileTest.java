package io.deadlinebudget.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class FollowedFileTest {
  @RegisterExtension final Rig rig = new Rig();
  @TempDir Path folder;
  final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();

  private static String withCap(String cap) {
    return "{\"inbound\": {\"*\": {\"cap\": \"" + cap + "\"}}}";
  }

  private long capAfterASecond() {
    rig.advance(1000);
    return budgets.policy().resolve(Section.INBOUND, "*").cap().orElseThrow().toMillis();
  }

  /** Publishes a version as Kubernetes does: a new folder, and one rename of a link to it. */
  private void publish(String version, String json) throws IOException {
    Path data = Files.createDirectory(folder.resolve(version));
    Files.writeString(data.resolve("policy.json"), json);
    Files.move(
        Files.createSymbolicLink(folder.resolve("..next"), data),
        folder.resolve("..data"),
        StandardCopyOption.ATOMIC_MOVE);
  }

  @Test
  void aFileThatIsSwappedThroughASymlinkIsFollowedUntilThatIsClosed() throws IOException {
    publish("v1", withCap("100ms"));
    Path file =
        Files.createSymbolicLink(folder.resolve("policy.json"), Path.of("..data", "policy.json"));

    try (Closeable following = budgets.follow(file)) {
      assertThat(capAfterASecond()).isEqualTo(100);
      publish("v2", withCap("200ms"));
      assertThat(capAfterASecond()).isEqualTo(200);
    }

    publish("v3", withCap("300ms"));
    assertThat(rig.time.pendingTimers()).isZero();
    assertThat(capAfterASecond()).isEqualTo(200);
  }

  @Test
  void eachBadVersionIsCountedOnceAndLeavesTheLastGoodPolicy() throws IOException {
    Path file = Files.writeString(folder.resolve("policy.json"), withCap("100ms"));
    List<String> bad =
        List.of("", withCap("200ms").substring(0, 20), withCap("200"), "{\"service\": \"store\"}");

    try (Closeable following = budgets.follow(file)) {
      for (String text : bad) {
        Files.writeString(file, text);
        assertThat(capAfterASecond()).isEqualTo(100);
      }
      Files.delete(file);
      assertThat(capAfterASecond()).isEqualTo(100);
      Files.writeString(file, withCap("200ms"));
      assertThat(capAfterASecond()).isEqualTo(200);
    }

    assertThat(rig.heard.refusedConfigs).hasSize(bad.size() + 1);
    assertThat(rig.heard.refusedConfigs.get(2))
        .hasMessageContainingAll("policy.json", "$.inbound.*.cap", "200");
  }

  @Test
  void aFileThatIsBadFromTheStartStopsTheStart() throws IOException {
    Path file = Files.writeString(folder.resolve("policy.json"), withCap("soon"));

    assertThatThrownBy(() -> budgets.follow(file)).hasMessageContaining("soon");
    assertThatThrownBy(() -> budgets.follow(folder.resolve("missing.json")))
        .isInstanceOf(IOException.class);
    assertThat(rig.time.pendingTimers()).isZero();
  }
}
