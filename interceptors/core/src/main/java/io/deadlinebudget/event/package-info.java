/** What the library decided and why: the listener, its events, and verdicts. */
@NullMarked
package io.deadlinebudget.event;

import org.jspecify.annotations.NullMarked;
