/** The optional log of verdicts. */
@NullMarked
package io.deadlinebudget.internal.log;

import org.jspecify.annotations.NullMarked;
