/** The library and its peers, each set up on the chain. */
@NullMarked
package io.deadlinebudget.load.contender;

import org.jspecify.annotations.NullMarked;
