/** Takes over the retries of one channel, and follows its service config. */
@NullMarked
package io.deadlinebudget.internal.grpc.channel;

import org.jspecify.annotations.NullMarked;
