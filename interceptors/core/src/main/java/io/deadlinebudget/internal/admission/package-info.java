/**
 * Decides which calls run, which wait and which are shed. Nothing here knows of gRPC, a clock or a
 * thread, so any protocol can use it, and so can a simulation. Start at {@link
 * io.deadlinebudget.internal.admission.Limiter}.
 */
@NullMarked
package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.NullMarked;
