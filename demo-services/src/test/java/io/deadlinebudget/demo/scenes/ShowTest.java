package io.deadlinebudget.demo.scenes;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShowTest {
  /** Real time decides most figures, so {@link ScenesTest} checks those in virtual time. */
  @Test
  void everyScenePlaysOnNettyAndTheStormIsCountedOnBothSides() throws Exception {
    StringWriter out = new StringWriter();

    new Show(new PrintWriter(out)).play(List.of(Scene.values()));

    assertThat(out.toString())
        .containsSubsequence(List.of(Scene.values()).stream().map(Scene::title).toList())
        .containsPattern("hop +received +reserve +granted +spent")
        .containsPattern("Query calls at the store +3 +27\\R")
        .containsPattern("calls that survived +100 of 100 +100 of 100")
        .containsPattern("cap: 250ms")
        .containsPattern("answered in time +\\d+ of 300 +\\d+ of 300");
  }
}
