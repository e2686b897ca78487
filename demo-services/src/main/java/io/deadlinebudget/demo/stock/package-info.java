/** What the chain needs in order to run with none of the library. */
@NullMarked
package io.deadlinebudget.demo.stock;

import org.jspecify.annotations.NullMarked;
