package io.deadlinebudget.internal.grpc.balancer;

import io.grpc.ChannelLogger;
import io.grpc.ConnectivityState;
import io.grpc.EquivalentAddressGroup;
import io.grpc.LoadBalancer;
import io.grpc.LoadBalancer.SubchannelPicker;
import io.grpc.ManagedChannel;
import io.grpc.NameResolver;
import io.grpc.SynchronizationContext;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BiConsumer;

/**
 * Passes a child balancer's requests on to the channel, but for its pickers. gRPC's own forwarding
 * helper is in grpc-util, on which the core does not depend.
 */
final class ChildHelper extends LoadBalancer.Helper {
  private final LoadBalancer.Helper channel;
  private final BiConsumer<ConnectivityState, SubchannelPicker> onPicker;

  ChildHelper(
      LoadBalancer.Helper channel, BiConsumer<ConnectivityState, SubchannelPicker> onPicker) {
    this.channel = channel;
    this.onPicker = onPicker;
  }

  @Override
  public void updateBalancingState(ConnectivityState state, SubchannelPicker picker) {
    onPicker.accept(state, picker);
  }

  @Override
  public LoadBalancer.Subchannel createSubchannel(LoadBalancer.CreateSubchannelArgs args) {
    return channel.createSubchannel(args);
  }

  @Override
  public ManagedChannel createOobChannel(EquivalentAddressGroup addresses, String authority) {
    return channel.createOobChannel(addresses, authority);
  }

  @Override
  public void refreshNameResolution() {
    channel.refreshNameResolution();
  }

  @Override
  public SynchronizationContext getSynchronizationContext() {
    return channel.getSynchronizationContext();
  }

  @Override
  public ScheduledExecutorService getScheduledExecutorService() {
    return channel.getScheduledExecutorService();
  }

  @Override
  public String getAuthority() {
    return channel.getAuthority();
  }

  @Override
  public String getChannelTarget() {
    return channel.getChannelTarget();
  }

  @Override
  public ChannelLogger getChannelLogger() {
    return channel.getChannelLogger();
  }

  @Override
  public NameResolver.Args getNameResolverArgs() {
    return channel.getNameResolverArgs();
  }
}
