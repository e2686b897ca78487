/** Carries out the decisions about the deadlines of outbound calls. */
@NullMarked
package io.deadlinebudget.internal.grpc.client;

import org.jspecify.annotations.NullMarked;
