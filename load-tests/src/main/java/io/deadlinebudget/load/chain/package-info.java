/** A chain of three services on Netty, the load that is put on it, and what is measured. */
@NullMarked
package io.deadlinebudget.load.chain;

import org.jspecify.annotations.NullMarked;
