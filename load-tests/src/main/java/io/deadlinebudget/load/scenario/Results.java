package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.cost.Samples;
import io.deadlinebudget.load.scenario.Scenario.Case;
import io.deadlinebudget.load.scenario.Scenario.Trial;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The runs that have been made. Not thread-safe. */
public final class Results {
  private final Map<Trial, Measurement> runs = new LinkedHashMap<>();

  public void add(Trial trial, Measurement measurement) {
    runs.put(trial, measurement);
  }

  /** Returns every run, in the order in which they were made. */
  public Map<Trial, Measurement> all() {
    return Collections.unmodifiableMap(runs);
  }

  public boolean has(Case of) {
    return runs.keySet().stream().anyMatch(trial -> trial.of().equals(of));
  }

  /** Returns a contender's runs of one case, one for each seed. */
  public List<Measurement> of(Case of, Contender contender) {
    return runs.entrySet().stream()
        .filter(run -> run.getKey().of().equals(of) && run.getKey().contender().equals(contender))
        .map(Map.Entry::getValue)
        .toList();
  }

  /** Returns the median over the seeds that had the figure, or NaN if none had. */
  public double median(Case of, Contender contender, Metric metric) {
    return Samples.median(of(of, contender).stream().mapToDouble(run -> run.get(metric)));
  }
}
