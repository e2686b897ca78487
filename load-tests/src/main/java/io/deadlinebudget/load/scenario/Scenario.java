package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Metric;
import java.util.List;

/**
 * Rows that answer one question, and share a table.
 *
 * @param name what {@code -Dscenario} takes
 * @param columns the figures that its table shows
 */
public record Scenario(String name, String title, List<Metric> columns, List<Row> rows) {}
