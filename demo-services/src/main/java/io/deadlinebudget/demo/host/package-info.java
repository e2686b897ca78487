/** Runs the services on Netty, with or without the library. */
@NullMarked
package io.deadlinebudget.demo.host;

import org.jspecify.annotations.NullMarked;
