/** Decides which calls run, wait or are shed. */
@NullMarked
package io.deadlinebudget.internal.admission;

import org.jspecify.annotations.NullMarked;
