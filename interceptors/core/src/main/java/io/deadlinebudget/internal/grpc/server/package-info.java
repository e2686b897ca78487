/** Carries out the decisions about inbound calls. */
@NullMarked
package io.deadlinebudget.internal.grpc.server;

import org.jspecify.annotations.NullMarked;
