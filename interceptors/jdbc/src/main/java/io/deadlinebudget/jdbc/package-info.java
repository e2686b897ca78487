/** Queries and pool waits bounded by the budget. */
@NullMarked
package io.deadlinebudget.jdbc;

import org.jspecify.annotations.NullMarked;
