/** Sends the attempts of one retried or hedged call. */
@NullMarked
package io.deadlinebudget.internal.grpc.attempts;

import org.jspecify.annotations.NullMarked;
