/** Bounds the application's data sources by the budget. None of it is public API. */
@NullMarked
package io.deadlinebudget.spring.jdbc;

import org.jspecify.annotations.NullMarked;
