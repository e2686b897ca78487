/** The limits that a service sets. All are immutable values, checked when they are made. */
@NullMarked
package io.deadlinebudget.policy;

import org.jspecify.annotations.NullMarked;
