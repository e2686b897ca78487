/** Decides whether a call gets another attempt. */
@NullMarked
package io.deadlinebudget.internal.retry;

import org.jspecify.annotations.NullMarked;
