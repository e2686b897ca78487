package io.deadlinebudget.config;

import static io.deadlinebudget.config.Configs.RETRY;
import static io.deadlinebudget.config.Configs.buildChannel;
import static io.deadlinebudget.config.Configs.entry;
import static io.deadlinebudget.config.Configs.parse;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import org.junit.jupiter.api.Test;

class ChannelConfigTest {
  @Test
  void theChannelGetsCleanKeysAndNothingThatTheLibraryCarriesOut() {
    ServiceConfig config =
        parse(
            "{'load_balancing_policy':'ROUND_ROBIN','HealthCheckConfig':{'service_name':'a'},"
                + "'retryThrottling':{'maxTokens':1,'tokenRatio':1},'other':1,"
                + "'method_config':[{'Name':[{'Service':' a.B'},{'service':'a.B'}],'timeout':'1s',"
                + "'waitForReady':true,'max_request_message_bytes':'64',"
                + ("'maxResponseMessageBytes':4294967295,'retryPolicy':{" + RETRY + "}},")
                + "{'maxRequestMessageBytes':1}]}");

    assertChannelGets(
        config,
        "{'loadBalancingPolicy':'ROUND_ROBIN','healthCheckConfig':{'serviceName':'a'},"
            + "'methodConfig':[{'name':[{'service':'a.B'}],'maxRequestMessageBytes':64,"
            + "'maxResponseMessageBytes':2147483647}]}");
  }

  @Test
  void anEntryWithoutSizesStillHidesTheSizesOfALessSpecificOne() {
    String json =
        "{'methodConfig':[{'name':[{}],'maxRequestMessageBytes':1},"
            + "{'name':[{'service':'a.B','method':'C'}]}]}";

    assertChannelGets(parse(json), json);
  }

  @Test
  void entriesAreLeftOutWhenNoneHasASize() {
    assertChannelGets(entry("'timeout':'1s'"), "{}");
  }

  @Test
  void aLoadBalancingPolicyKeepsItsOwnSpelling() {
    String json =
        "{'loadBalancingConfig':[{'My_Policy':{'max_attempts':'3','a':[1,null]}},"
            + "{'round_robin':{}}]}";

    assertChannelGets(parse(json), json);
  }

  private static void assertChannelGets(ServiceConfig config, String json) {
    assertThat(config.channelConfig()).isEqualTo(new Gson().fromJson(json, Object.class));
    buildChannel(config);
  }
}
