package io.deadlinebudget.internal.grpc.balancer;

import io.deadlinebudget.internal.steering.Attempt;
import io.deadlinebudget.internal.steering.Steering;
import io.grpc.LoadBalancer.PickResult;
import io.grpc.LoadBalancer.PickSubchannelArgs;
import io.grpc.LoadBalancer.Subchannel;
import io.grpc.LoadBalancer.SubchannelPicker;
import io.grpc.MethodDescriptor;
import java.util.List;

/** Asks {@link Steering} where each attempt goes. Any thread may pick. */
final class SteeringPicker extends SubchannelPicker {
  private final Steering<Subchannel> steering;

  SteeringPicker(Steering<Subchannel> steering) {
    this.steering = steering;
  }

  @Override
  public PickResult pickSubchannel(PickSubchannelArgs args) {
    MethodDescriptor<?, ?> method = args.getMethodDescriptor();
    boolean unary = method.getType() == MethodDescriptor.MethodType.UNARY;
    SteeringHook.Call call = SteeringHook.callOf(args.getCallOptions());
    List<Subchannel> tried = call == null ? List.of() : call.tried();
    Attempt<Subchannel> attempt =
        steering.pick(method.getFullMethodName(), unary, tried, System.nanoTime());
    if (attempt == null) {
      // The last replica has just gone. The call waits for the picker that is on its way.
      return PickResult.withNoResult();
    }
    if (call != null) {
      call.addTried(attempt.target());
    }
    return PickResult.withSubchannel(
        attempt.target(), new AttemptTracer.Factory(steering, attempt, unary));
  }
}
