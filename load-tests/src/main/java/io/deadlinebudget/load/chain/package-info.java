/** Clients, relays and replicas on Netty, the load that is put on them, and what is measured. */
@NullMarked
package io.deadlinebudget.load.chain;

import org.jspecify.annotations.NullMarked;
