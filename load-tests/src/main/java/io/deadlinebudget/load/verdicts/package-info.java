/** Measures how often the caller of a chain learns that a query ran out of time. */
@NullMarked
package io.deadlinebudget.load.verdicts;

import org.jspecify.annotations.NullMarked;
