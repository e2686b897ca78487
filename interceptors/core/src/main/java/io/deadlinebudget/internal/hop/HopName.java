package io.deadlinebudget.internal.hop;

import org.jspecify.annotations.Nullable;

/**
 * What a hop is called.
 *
 * @param trusted whether the service's own code defines the name, so that it may be a metric's
 *     label
 * @param target the authority of an outbound call's channel
 */
public record HopName(String method, boolean trusted, boolean streaming, @Nullable String target) {}
