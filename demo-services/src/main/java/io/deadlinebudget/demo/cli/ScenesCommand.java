package io.deadlinebudget.demo.cli;

import io.deadlinebudget.demo.scenes.Scene;
import io.deadlinebudget.demo.scenes.Show;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "scenes",
    description = "Runs all three services in this process, and plays scenes.")
final class ScenesCommand implements Callable<Integer> {
  @Spec CommandSpec spec = CommandSpec.create();

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "SCENE",
      description = "Any of ${COMPLETION-CANDIDATES}. Default: all.")
  List<Scene> scenes = List.of();

  @Override
  public Integer call() throws IOException, SQLException {
    new Show(spec.commandLine().getOut()).play(scenes.isEmpty() ? List.of(Scene.values()) : scenes);
    return 0;
  }
}
