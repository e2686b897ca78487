/** Records where a request's budget went, for assertions and for the terminal. */
@NullMarked
package io.deadlinebudget.testing.waterfall;

import org.jspecify.annotations.NullMarked;
