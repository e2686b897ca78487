/** Holds back and sheds the calls of a gRPC server. */
@NullMarked
package io.deadlinebudget.internal.grpc.admission;

import org.jspecify.annotations.NullMarked;
