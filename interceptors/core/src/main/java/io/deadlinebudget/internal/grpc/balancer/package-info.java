/**
 * The load-balancing policy {@code deadline_budget}. All of gRPC's API for balancers is
 * experimental, and only this package uses it.
 */
@NullMarked
package io.deadlinebudget.internal.grpc.balancer;

import org.jspecify.annotations.NullMarked;
