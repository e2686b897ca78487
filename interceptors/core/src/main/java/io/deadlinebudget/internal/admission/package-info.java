/** Decides which calls run, wait or are shed, and carries that out on a gRPC server. */
@NullMarked
package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.NullMarked;
