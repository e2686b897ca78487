/**
 * The entry points: {@link DeadlineBudgets} wires a service, {@link Budget} serves its handlers.
 */
@NullMarked
package io.deadlinebudget;

import org.jspecify.annotations.NullMarked;
