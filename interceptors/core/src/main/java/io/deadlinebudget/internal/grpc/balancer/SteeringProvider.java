package io.deadlinebudget.internal.grpc.balancer;

import io.grpc.LoadBalancer;
import io.grpc.LoadBalancerProvider;
import io.grpc.LoadBalancerRegistry;
import io.grpc.NameResolver.ConfigOrError;
import java.util.Map;
import java.util.logging.Logger;

/** Offers the policy {@code deadline_budget}. gRPC finds this class through META-INF/services. */
public final class SteeringProvider extends LoadBalancerProvider {
  private static final Logger logger = Logger.getLogger(SteeringProvider.class.getName());
  private static final String NAME = "deadline_budget";

  /** The priority that gRPC asks providers to use unless they mean to replace another. */
  private static final int DEFAULT_PRIORITY = 5;

  @Override
  public String getPolicyName() {
    return NAME;
  }

  @Override
  public boolean isAvailable() {
    return true;
  }

  @Override
  public int getPriority() {
    return DEFAULT_PRIORITY;
  }

  /** Only warns of settings, since a resolver may give one config to clients of many releases. */
  @Override
  public ConfigOrError parseLoadBalancingPolicyConfig(Map<String, ?> settings) {
    if (!settings.isEmpty()) {
      logger.warning(
          "The load-balancing policy " + NAME + " has no settings, and ignores those it was given");
    }
    return ConfigOrError.fromConfig(NAME);
  }

  @Override
  public LoadBalancer newLoadBalancer(LoadBalancer.Helper helper) {
    LoadBalancerProvider roundRobin =
        LoadBalancerRegistry.getDefaultRegistry().getProvider("round_robin");
    if (roundRobin == null) {
      throw new IllegalStateException(
          NAME + " needs gRPC's round_robin policy: put io.grpc:grpc-util on the class path");
    }
    return new SteeringBalancer(helper, roundRobin);
  }
}
