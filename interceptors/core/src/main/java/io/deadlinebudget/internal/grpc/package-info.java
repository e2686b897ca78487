/** Carries decisions out on gRPC calls. */
@NullMarked
package io.deadlinebudget.internal.grpc;

import org.jspecify.annotations.NullMarked;
