/** Metrics and span attributes through OpenTelemetry. */
@NullMarked
package io.deadlinebudget.opentelemetry;

import org.jspecify.annotations.NullMarked;
