/** Names: which are valid, and what is set for a method, its service or all. */
@NullMarked
package io.deadlinebudget.internal.lookup;

import org.jspecify.annotations.NullMarked;
