package io.deadlinebudget.transparency;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import java.util.Map;

/**
 * What is installed on both sides. The {@code PLAIN} ones have no library, which shows that the
 * expectations are gRPC's own. In the {@code REPLAYED} ones the server turns every first attempt
 * away, so the handler gets what the client has replayed.
 */
enum Setup {
  PLAIN(Policy.NONE),
  PLAIN_RETRY_REPLAYED(Policy.RETRY),
  DEADLINES(Policy.NONE),
  ADMISSION(Policy.NONE),
  RETRY(Policy.RETRY),
  RETRY_ADMISSION(Policy.RETRY),
  RETRY_ADMISSION_REPLAYED(Policy.RETRY),
  HEDGING(Policy.HEDGING),
  HEDGING_ADMISSION_REPLAYED(Policy.HEDGING);

  /** Admission has this many permits, and no test makes more calls at once: none is shed. */
  static final int CALLS_AT_ONCE = 32;

  private enum Policy {
    NONE(""),
    RETRY(
        """
        "retryPolicy": {"maxAttempts": 2, "initialBackoff": "0.001s", "maxBackoff": "0.001s",
          "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}
        """),
    HEDGING(
        """
        "hedgingPolicy": {"maxAttempts": 2, "hedgingDelay": "20s",
          "nonFatalStatusCodes": ["UNAVAILABLE"]}
        """);

    final String json;

    Policy(String policy) {
      json = "{\"methodConfig\": [{\"name\": [{}], " + policy + "}]}";
    }
  }

  private final Policy policy;

  Setup(Policy policy) {
    this.policy = policy;
  }

  boolean replays() {
    return name().endsWith("REPLAYED");
  }

  boolean isPlain() {
    return name().startsWith("PLAIN");
  }

  void install(Rig rig, ServerBuilder<?> server) {
    if (!isPlain()) {
      DeadlineBudgets.Builder budgets = rig.budgets("store");
      if (name().contains("ADMISSION")) {
        budgets.admission(Admission.concurrency(CALLS_AT_ONCE));
      }
      budgets.build().configure(server);
    }
  }

  void install(Rig rig, ManagedChannelBuilder<?> channel) {
    if (isPlain()) {
      if (policy != Policy.NONE) {
        channel.defaultServiceConfig(
            new Gson().fromJson(policy.json, new TypeToken<Map<String, Object>>() {}));
      }
      return;
    }
    DeadlineBudgets budgets = rig.budgets("orders").retryBudget(RetryBudget.unlimited()).build();
    if (policy == Policy.NONE) {
      budgets.configure(channel);
    } else {
      budgets.configure(channel, ServiceConfig.parse(policy.json));
    }
  }
}
