package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.internal.grpc.attempts.Rotation;
import io.deadlinebudget.internal.grpc.balancer.SteeringHook;
import io.grpc.CallOptions;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.DoubleSupplier;

/**
 * Marks a channel's calls for the steering balancer. A mark costs a copy of the options, and most
 * channels have no such balancer, so until one has been seen only some calls get it: the first
 * ones, and then a sample in case the resolver brings one later. Thread-safe.
 */
final class SteeringMarks {
  private static final int SAMPLE = 100;

  private final Rotation rotation;
  private final SteeringHook hook;
  private final AtomicLong calls = new AtomicLong();

  SteeringMarks(Rotation rotation, BiConsumer<Gauge.Kind, DoubleSupplier> publishGauge) {
    this.rotation = rotation;
    this.hook =
        new SteeringHook(
            (kind, level) -> {
              rotation.markSteered();
              publishGauge.accept(kind, level);
            });
  }

  CallOptions forCall(CallOptions options) {
    long earlier = rotation.isSteered() ? 0 : calls.getAndIncrement();
    return earlier < SAMPLE || earlier % SAMPLE == 0 ? hook.forCall(options) : options;
  }
}
