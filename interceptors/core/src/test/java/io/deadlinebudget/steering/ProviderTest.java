package io.deadlinebudget.steering;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.LoadBalancerProvider;
import io.grpc.LoadBalancerRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class ProviderTest {
  @Test
  void settingsAreAcceptedWithAWarning() {
    LoadBalancerProvider provider =
        LoadBalancerRegistry.getDefaultRegistry().getProvider("deadline_budget");
    Logger logger = Logger.getLogger(provider.getClass().getName());
    List<String> warnings = new ArrayList<>();
    logger.setFilter(record -> !warnings.add(record.getMessage()));
    try {
      assertThat(provider.parseLoadBalancingPolicyConfig(Map.of()).getError()).isNull();
      assertThat(warnings).isEmpty();
      assertThat(provider.parseLoadBalancingPolicyConfig(Map.of("size", 2.0)).getError()).isNull();
      assertThat(warnings).singleElement().asString().contains("has no settings");
    } finally {
      logger.setFilter(null);
    }
  }
}
