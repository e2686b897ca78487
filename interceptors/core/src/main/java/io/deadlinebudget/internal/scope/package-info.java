/** Budgets for the parts of a handler, and for entries that are not gRPC. */
@NullMarked
package io.deadlinebudget.internal.scope;

import org.jspecify.annotations.NullMarked;
