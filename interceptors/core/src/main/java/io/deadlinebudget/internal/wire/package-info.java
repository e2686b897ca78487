/** Reads and writes headers and status descriptions. */
@NullMarked
package io.deadlinebudget.internal.wire;

import org.jspecify.annotations.NullMarked;
