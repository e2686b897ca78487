/** Estimates latency. */
@NullMarked
package io.deadlinebudget.internal.stats;

import org.jspecify.annotations.NullMarked;
