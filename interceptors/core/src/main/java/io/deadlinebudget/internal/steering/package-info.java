/** Decides which replica gets each attempt. It is handed the time, and makes no calls. */
@NullMarked
package io.deadlinebudget.internal.steering;

import org.jspecify.annotations.NullMarked;
