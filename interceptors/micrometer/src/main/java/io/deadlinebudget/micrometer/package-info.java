/** Metrics through Micrometer. */
@NullMarked
package io.deadlinebudget.micrometer;

import org.jspecify.annotations.NullMarked;
