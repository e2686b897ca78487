/** The gRPC service config: timeouts, retry and hedging policies, read from the standard JSON. */
@NullMarked
package io.deadlinebudget.config;

import org.jspecify.annotations.NullMarked;
