/** Threads, time and the delivery of events. */
@NullMarked
package io.deadlinebudget.internal.runtime;

import org.jspecify.annotations.NullMarked;
