/** Serves requests that come by other protocols than gRPC, by the names of their routes. */
@NullMarked
package io.deadlinebudget.internal.route;

import org.jspecify.annotations.NullMarked;
