/** Makes hops for any protocol, and keeps what a request passes down. */
@NullMarked
package io.deadlinebudget.internal.hop;

import org.jspecify.annotations.NullMarked;
