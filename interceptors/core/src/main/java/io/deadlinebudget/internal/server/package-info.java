/** Carries out the decisions about inbound calls. */
@NullMarked
package io.deadlinebudget.internal.server;

import org.jspecify.annotations.NullMarked;
