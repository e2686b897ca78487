package io.deadlinebudget.metrics;

import java.util.Map;

/**
 * One series as an SDK's reader shows it.
 *
 * @param value a counter's or a gauge's value, or a histogram's count
 * @param seconds a histogram's sum
 * @param atMost a histogram's cumulative counts, by upper bound in seconds
 */
public record Point(
    String name,
    Map<String, String> attributes,
    double value,
    double seconds,
    Map<Double, Long> atMost) {}
