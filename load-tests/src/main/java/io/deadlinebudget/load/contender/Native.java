package io.deadlinebudget.load.contender;

import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import java.util.Map;

/** gRPC as it comes, with a service config. */
class Native implements Setup {
  private final Map<String, ?> config;

  Native(Map<String, ?> config) {
    this.config = config;
  }

  /** Makes one attempt, whatever the policy of the conditions. */
  Native(Place place) {
    this(Configs.usualBalancer(place));
  }

  /** Has gRPC carry out the policy of the conditions. {@code settings} lie over the usual ones. */
  Native(Place place, Map<String, ?> settings) {
    this.config =
        Configs.join(
            Configs.join(Configs.usualBalancer(place), Configs.of(place.policy())), settings);
  }

  @Override
  public ManagedChannel channel(ManagedChannelBuilder<?> channel) {
    return channel.defaultServiceConfig(config).build();
  }
}
