package io.deadlinebudget.config;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The settings of one {@code methodConfig} entry. Equal settings mean the same behaviour. */
record Entry(
    @Nullable Duration timeout,
    boolean waitForReady,
    @Nullable RetryPolicy retryPolicy,
    @Nullable HedgingPolicy hedgingPolicy,
    Map<String, Double> messageSizes) {}
