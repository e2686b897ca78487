package io.deadlinebudget.internal.grpc.balancer;

import io.deadlinebudget.internal.steering.Steering;
import io.grpc.ConnectivityState;
import io.grpc.LoadBalancer;
import io.grpc.Status;
import java.util.Set;

/**
 * Leaves connections and health checks to a {@code round_robin} child, and picks among the
 * subchannels that the child has ready. gRPC calls it only in the channel's synchronization
 * context.
 */
final class SteeringBalancer extends LoadBalancer {
  private final Helper channel;
  private final Steering<Subchannel> steering = new Steering<>();
  private final LoadBalancer child;

  SteeringBalancer(Helper channel, LoadBalancer.Factory roundRobin) {
    this.channel = channel;
    this.child = roundRobin.newLoadBalancer(new ChildHelper(channel, this::childChanged));
  }

  @Override
  public Status acceptResolvedAddresses(ResolvedAddresses addresses) {
    return child.acceptResolvedAddresses(
        addresses.toBuilder().setLoadBalancingPolicyConfig(null).build());
  }

  @Override
  public void handleNameResolutionError(Status error) {
    child.handleNameResolutionError(error);
  }

  @Override
  public void requestConnection() {
    child.requestConnection();
  }

  @Override
  public void shutdown() {
    child.shutdown();
    steering.setReplicas(Set.of(), System.nanoTime());
  }

  private void childChanged(ConnectivityState state, SubchannelPicker picker) {
    Set<Subchannel> ready =
        state == ConnectivityState.READY ? ReadySubchannels.of(picker) : Set.of();
    steering.setReplicas(ready, System.nanoTime());
    channel.updateBalancingState(state, ready.isEmpty() ? picker : new SteeringPicker(steering));
  }
}
