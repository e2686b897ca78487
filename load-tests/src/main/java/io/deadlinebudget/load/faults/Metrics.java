package io.deadlinebudget.load.faults;

import static java.util.stream.Collectors.toMap;

import java.util.Arrays;
import java.util.Map;

/** A service's Prometheus samples at one time, or their growth between two times. */
record Metrics(Map<String, Double> samples) {
  static Metrics parse(String page) {
    return new Metrics(
        page.lines()
            .filter(line -> !line.startsWith("#"))
            .collect(
                toMap(
                    line -> line.substring(0, line.lastIndexOf(' ')),
                    line -> Double.valueOf(line.substring(line.lastIndexOf(' '))))));
  }

  Metrics since(Metrics earlier) {
    return new Metrics(
        samples.entrySet().stream()
            .collect(
                toMap(
                    Map.Entry::getKey,
                    now -> now.getValue() - earlier.samples.getOrDefault(now.getKey(), 0.0))));
  }

  /** Adds up the counts of that name that have all the labels, each given as {@code key=value}. */
  long count(String name, String... labels) {
    return samples.entrySet().stream()
        .filter(sample -> sample.getKey().startsWith(name + "{"))
        .filter(sample -> Arrays.stream(labels).allMatch(label -> has(sample.getKey(), label)))
        .mapToLong(sample -> Math.round(sample.getValue()))
        .sum();
  }

  private static boolean has(String series, String label) {
    return series.contains(label.replace("=", "=\"") + '"');
  }
}
