/** A clock and a scheduler that move only when a test moves them. */
@NullMarked
package io.deadlinebudget.virtualtime;

import org.jspecify.annotations.NullMarked;
