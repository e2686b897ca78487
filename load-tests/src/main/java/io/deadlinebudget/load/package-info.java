/** Runs the load scenarios and the benchmarks, and writes their report. */
@NullMarked
package io.deadlinebudget.load;

import org.jspecify.annotations.NullMarked;
