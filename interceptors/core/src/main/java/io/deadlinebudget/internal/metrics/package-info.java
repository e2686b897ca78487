/** Turns events into measurements, the same for every metrics library. */
@NullMarked
package io.deadlinebudget.internal.metrics;

import org.jspecify.annotations.NullMarked;
