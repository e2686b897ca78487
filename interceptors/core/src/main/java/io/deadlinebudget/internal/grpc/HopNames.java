package io.deadlinebudget.internal.grpc;

import io.deadlinebudget.internal.hop.HopName;
import io.deadlinebudget.internal.settings.Limits;
import io.grpc.MethodDescriptor;
import org.jspecify.annotations.Nullable;

/** Names the hops of gRPC calls. */
public final class HopNames {
  private HopNames() {}

  /** As in gRPC's own metrics, generated code vouches for a name. So does a policy that has it. */
  public static HopName of(MethodDescriptor<?, ?> method, Limits limits, @Nullable String target) {
    return new HopName(
        method.getFullMethodName(),
        method.isSampledToLocalTracing() || limits.named(),
        method.getType() != MethodDescriptor.MethodType.UNARY,
        target);
  }
}
