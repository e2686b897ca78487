/** What the server, client and scope code share. Nothing under {@code internal} is API. */
@NullMarked
package io.deadlinebudget.internal;

import org.jspecify.annotations.NullMarked;
