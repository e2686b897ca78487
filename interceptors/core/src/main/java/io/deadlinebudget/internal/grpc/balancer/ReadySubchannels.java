package io.deadlinebudget.internal.grpc.balancer;

import io.grpc.CallOptions;
import io.grpc.LoadBalancer.PickSubchannelArgs;
import io.grpc.LoadBalancer.Subchannel;
import io.grpc.LoadBalancer.SubchannelPicker;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Lists the subchannels behind a picker of {@code round_robin}, by picking. Only the picker knows
 * which of them pass their health checks.
 */
final class ReadySubchannels {
  /** Round robin looks at nothing of the call. */
  private static final PickSubchannelArgs NO_CALL =
      new PickSubchannelArgs() {
        @Override
        public CallOptions getCallOptions() {
          return CallOptions.DEFAULT;
        }

        @Override
        public Metadata getHeaders() {
          return new Metadata();
        }

        @Override
        public MethodDescriptor<?, ?> getMethodDescriptor() {
          throw new UnsupportedOperationException("this pick is for no call");
        }
      };

  private ReadySubchannels() {}

  /**
   * Picks until a whole round brings nothing new. The first repeat would not do: the picker shares
   * its counter with earlier ones, on which a call may still be picking.
   */
  static Set<Subchannel> of(SubchannelPicker picker) {
    Set<Subchannel> found = new LinkedHashSet<>();
    int repeats = 0;
    while (repeats <= found.size()) {
      Subchannel subchannel = picker.pickSubchannel(NO_CALL).getSubchannel();
      repeats = subchannel != null && found.add(subchannel) ? 0 : repeats + 1;
    }
    return found;
  }
}
