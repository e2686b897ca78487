/** Carries the budget to the threads of Reactor and of {@code @Async} methods. */
@NullMarked
package io.deadlinebudget.spring.propagation;

import org.jspecify.annotations.NullMarked;
