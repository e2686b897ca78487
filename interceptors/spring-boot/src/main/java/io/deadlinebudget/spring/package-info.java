/** Wires deadline budgets into Spring Boot's gRPC server and channels. */
@NullMarked
package io.deadlinebudget.spring;

import org.jspecify.annotations.NullMarked;
