/** What one call costs in bytes, time and locks. */
@NullMarked
package io.deadlinebudget.load.cost;

import org.jspecify.annotations.NullMarked;
