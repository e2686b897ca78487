/** Interrupts the thread of a handler whose request is over. */
@NullMarked
package io.deadlinebudget.internal.interrupt;

import org.jspecify.annotations.NullMarked;
