package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.retry.Tokens;
import io.grpc.Status;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What the attempts on one channel share, whatever its config. Any thread may use it.
 *
 * @param connectTimeout {@link Nanos#NONE} if there is none
 * @param nativeCodes the codes that gRPC itself has been seen to retry, or null if its retries do
 *     not draw on the budget
 */
public record ChannelResources(
    Tokens tokens,
    Lifecycle lifecycle,
    Rotation rotation,
    AtomicLong bufferedBytes,
    long perCallBuffer,
    long perChannelBuffer,
    long connectTimeout,
    @Nullable Set<Status.Code> nativeCodes) {}
