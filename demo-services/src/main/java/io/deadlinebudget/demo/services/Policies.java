package io.deadlinebudget.demo.services;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.deadlinebudget.policy.BudgetPolicy;
import java.io.IOException;
import java.io.InputStream;

/** The demo's own policy files, which hold every limit of the three services. */
public final class Policies {
  private Policies() {}

  /** Returns the policy in the resource {@code policies/<service>.json}. */
  public static BudgetPolicy of(String service) throws IOException {
    try (InputStream in = Policies.class.getResourceAsStream("/policies/" + service + ".json")) {
      return BudgetPolicy.parse(new String(requireNonNull(in, service).readAllBytes(), UTF_8));
    }
  }
}
