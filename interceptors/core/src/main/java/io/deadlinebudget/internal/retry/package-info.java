/** Decides on retries and hedges, and replays calls for them. */
@NullMarked
package io.deadlinebudget.internal.retry;

import org.jspecify.annotations.NullMarked;
