package io.deadlinebudget.load.report;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonNull;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.scenario.Check;
import io.deadlinebudget.load.scenario.Results;
import io.deadlinebudget.load.scenario.Scenario.Trial;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The results for programs: every run, not only the medians. A missing figure is null. */
record Json(String machine, List<Target> targets, List<Run> runs, @Nullable Costs costs) {
  private static final Gson GSON =
      new GsonBuilder()
          .setPrettyPrinting()
          .serializeNulls()
          .registerTypeAdapter(
              Double.class,
              (JsonSerializer<Double>)
                  (value, type, context) ->
                      Double.isFinite(value) ? new JsonPrimitive(value) : JsonNull.INSTANCE)
          .create();

  record Target(String scenario, String figure, Double measured, String target, boolean passed) {
    static Target of(Check check) {
      return new Target(
          check.scenario(), check.figure(), check.measured(), check.targetText(), check.passed());
    }
  }

  record Run(
      String label,
      String contender,
      int seed,
      boolean lagged,
      Map<Metric, Double> figures,
      List<Double> timeline) {
    static Run of(Map.Entry<Trial, Measurement> run) {
      Trial trial = run.getKey();
      Measurement measured = run.getValue();
      return new Run(
          trial.of().label(),
          trial.contender().name(),
          trial.seed(),
          measured.lagged(),
          measured.figures(),
          measured.timeline());
    }
  }

  static String of(String machine, List<Check> checks, Results results, @Nullable Costs costs) {
    return GSON.toJson(
        new Json(
            machine,
            checks.stream().map(Target::of).toList(),
            results.all().entrySet().stream().map(Run::of).toList(),
            costs));
  }
}
