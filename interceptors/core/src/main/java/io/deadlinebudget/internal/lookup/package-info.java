/** Finds what is set for a method, or else for its service, or else for all. */
@NullMarked
package io.deadlinebudget.internal.lookup;

import org.jspecify.annotations.NullMarked;
