/** Puts budgets on Boot's observations, and so on its spans. None of it is public API. */
@NullMarked
package io.deadlinebudget.spring.tracing;

import org.jspecify.annotations.NullMarked;
