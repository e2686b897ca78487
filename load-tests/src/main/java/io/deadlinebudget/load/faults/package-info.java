/** Kills, freezes and restarts the demo's store replicas under load. */
@NullMarked
package io.deadlinebudget.load.faults;

import org.jspecify.annotations.NullMarked;
