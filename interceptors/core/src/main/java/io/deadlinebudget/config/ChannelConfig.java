package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.Node;
import io.deadlinebudget.internal.json.Node.Fields;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** Builds the part of a service config that the channel carries out, as grpc-java spells it. */
final class ChannelConfig {
  private ChannelConfig() {}

  static Map<String, ?> of(Fields root, MethodTable methods, Warnings warnings) {
    Map<String, Object> config = new LinkedHashMap<>();
    Node policy = root.get("loadBalancingPolicy");
    if (policy.isPresent()) {
      config.put("loadBalancingPolicy", policy.string());
    }
    Node choices = root.get("loadBalancingConfig");
    if (choices.isPresent()) {
      config.put(
          "loadBalancingConfig", choices.elements().stream().map(ChannelConfig::choice).toList());
    }
    Node health = root.get("healthCheckConfig");
    if (health.isPresent()) {
      Node name = health.fields(warnings, "serviceName").get("serviceName");
      config.put(
          "healthCheckConfig", name.isPresent() ? Map.of("serviceName", name.string()) : Map.of());
    }
    if (!methods.channelEntries().isEmpty()) {
      config.put("methodConfig", methods.channelEntries());
    }
    return Collections.unmodifiableMap(config);
  }

  /** A policy's name and its own config belong to its provider, so they pass through untouched. */
  private static Map<?, ?> choice(Node node) {
    Map<?, ?> choice = node.object();
    if (choice.size() != 1) {
      throw node.refuse(
          "expected one policy, such as {\"round_robin\": {}}, but found " + choice.size());
    }
    node.child((String) choice.keySet().iterator().next()).object();
    return choice;
  }
}
