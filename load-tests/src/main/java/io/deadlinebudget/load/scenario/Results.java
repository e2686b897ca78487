package io.deadlinebudget.load.scenario;

import static java.util.stream.Collectors.toSet;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Measurement;
import io.deadlinebudget.load.chain.Metric;
import io.deadlinebudget.load.cost.Samples;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The runs that have been made. Not thread-safe. */
public final class Results {
  /** Names a run by the ids of its row and contender. */
  public record Key(String row, String contender, int seed) {
    public static Key of(Trial trial) {
      return new Key(trial.row().id(), trial.contender().id(), trial.seed());
    }
  }

  private final Map<Key, Measurement> runs = new LinkedHashMap<>();

  /** Adds a run, in place of an earlier one of the same row, contender and seed. */
  public void put(Key key, Measurement measurement) {
    runs.put(key, measurement);
  }

  public Map<Key, Measurement> all() {
    return Collections.unmodifiableMap(runs);
  }

  /** Returns a contender's runs of one row, one for each seed. */
  public List<Measurement> of(Row row, Contender contender) {
    return keys(row, contender).map(runs::get).toList();
  }

  Set<Integer> seeds(Row row, Contender contender) {
    return keys(row, contender).map(Key::seed).collect(toSet());
  }

  private Stream<Key> keys(Row row, Contender contender) {
    return runs.keySet().stream()
        .filter(key -> key.row().equals(row.id()) && key.contender().equals(contender.id()));
  }

  /** Returns whether every contender of every row has been run. */
  public boolean cover(List<Row> rows) {
    return rows.stream()
        .allMatch(row -> row.contenders().stream().noneMatch(one -> of(row, one).isEmpty()));
  }

  /** Returns the median over the seeds that had the figure, or NaN if none had. */
  public double median(Row row, Contender contender, ToDoubleFunction<Measurement> figure) {
    return Samples.median(of(row, contender).stream().mapToDouble(figure));
  }

  public double median(Row row, Contender contender, Metric metric) {
    return median(row, contender, run -> run.get(metric));
  }
}
