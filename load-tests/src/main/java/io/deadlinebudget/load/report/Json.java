package io.deadlinebudget.load.report;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.TypeAdapter;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.JsonWriter;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.scenario.Check;
import io.deadlinebudget.load.scenario.Results;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * The results for programs, and for a later run that adds to them: every run, not only the medians.
 * A figure that is not a finite number is null.
 */
public record Json(String machine, List<Target> targets, List<Run> runs, Costs costs) {
  public static final Json EMPTY = new Json("", List.of(), List.of(), Costs.NONE);

  private static final String FILE = "results.json";
  private static final Gson GSON =
      new GsonBuilder()
          .setPrettyPrinting()
          .serializeNulls()
          .registerTypeAdapter(Double.class, new FiniteOrNull())
          .create();

  /** A check, with its target in words. */
  public record Target(
      String scenario, String figure, Double measured, String target, boolean passed) {
    static Target of(Check check) {
      return new Target(
          check.scenario(), check.figure(), check.measured(), check.targetText(), check.passed());
    }
  }

  /** One run, under the ids of its row and contender. */
  public record Run(
      String row,
      String contender,
      int seed,
      boolean lagged,
      Map<Metric, Double> figures,
      Map<String, Double> successByFlow,
      List<Double> timeline) {
    static Run of(Results.Key key, Measurement run) {
      return new Run(
          key.row(),
          key.contender(),
          key.seed(),
          run.lagged(),
          run.figures(),
          run.successByFlow(),
          run.timeline());
    }

    Measurement measurement() {
      // A run leaves out the figures that it lacks, so one that was written as null was infinite.
      Map<Metric, Double> restored = new EnumMap<>(figures);
      restored.replaceAll((metric, value) -> value.isNaN() ? Double.POSITIVE_INFINITY : value);
      return new Measurement(restored, successByFlow, timeline);
    }
  }

  /** Returns what the report in a directory holds, which is nothing if there is none. */
  public static Json read(Path directory) throws IOException {
    Path file = directory.resolve(FILE);
    return Files.exists(file) ? GSON.fromJson(Files.readString(file), Json.class) : EMPTY;
  }

  static void write(
      Path directory, String machine, List<Check> checks, Results results, Costs costs)
      throws IOException {
    List<Run> runs =
        results.all().entrySet().stream().map(run -> Run.of(run.getKey(), run.getValue())).toList();
    Json json = new Json(machine, checks.stream().map(Target::of).toList(), runs, costs);
    Files.writeString(directory.resolve(FILE), GSON.toJson(json));
  }

  public Results results() {
    Results results = new Results();
    runs.forEach(
        run ->
            results.put(
                new Results.Key(run.row(), run.contender(), run.seed()), run.measurement()));
    return results;
  }

  /** JSON has no words for NaN and infinity. */
  private static final class FiniteOrNull extends TypeAdapter<Double> {
    @Override
    public void write(JsonWriter out, Double value) throws IOException {
      out.value(Double.isFinite(value) ? value : null);
    }

    @Override
    public Double read(JsonReader in) throws IOException {
      if (in.peek() != JsonToken.NULL) {
        return in.nextDouble();
      }
      in.nextNull();
      return Double.NaN;
    }
  }
}
