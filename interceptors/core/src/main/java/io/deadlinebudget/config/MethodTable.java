package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.Node;
import io.deadlinebudget.internal.json.Node.Fields;
import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.internal.lookup.MethodLookup;
import io.grpc.MethodDescriptor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The {@code methodConfig} list, indexed by name. It does not change after its constructor. */
final class MethodTable {
  private static final String ALL_SERVICES = "";

  private final MethodLookup<Optional<MethodConfig>> lookup;
  private final List<Map<String, ?>> channelEntries;

  MethodTable(Node list, int attemptCeiling, Warnings warnings) {
    EntryParser parser = new EntryParser(attemptCeiling, warnings);
    List<Map<String, ?>> forChannel = new ArrayList<>();
    Map<String, Optional<MethodConfig>> byName = new HashMap<>();
    boolean hasSizes = false;
    for (Node node : list.elements()) {
      Fields fields =
          node.fields(
              warnings,
              "name",
              "timeout",
              "waitForReady",
              "retryPolicy",
              "hedgingPolicy",
              "maxRequestMessageBytes",
              "maxResponseMessageBytes");
      Entry entry = parser.parse(fields);
      List<Map<String, String>> names = index(fields, entry, byName, warnings);
      if (!names.isEmpty()) {
        Map<String, Object> channelEntry = new LinkedHashMap<>(4);
        channelEntry.put("name", names);
        channelEntry.putAll(entry.messageSizes());
        forChannel.add(Collections.unmodifiableMap(channelEntry));
        hasSizes |= !entry.messageSizes().isEmpty();
      }
    }
    lookup = new MethodLookup<>(byName, byName.getOrDefault(ALL_SERVICES, Optional.empty()));
    channelEntries = hasSizes ? List.copyOf(forChannel) : List.of();
  }

  Optional<MethodConfig> find(String fullMethodName) {
    String service = MethodDescriptor.extractFullServiceName(fullMethodName);
    return service == null ? lookup.forAll() : lookup.find(fullMethodName, serviceKey(service));
  }

  Map<String, MethodConfig> named() {
    Map<String, MethodConfig> named = new TreeMap<>();
    lookup.named().forEach((name, config) -> named.put(name, config.orElseThrow()));
    named.remove(ALL_SERVICES);
    return Collections.unmodifiableMap(named);
  }

  /** As in grpc-java, a "service" that is written as {@code pkg.Service/Method} names no method. */
  private static String serviceKey(String service) {
    return service.contains("/") ? service + "/" : service;
  }

  /**
   * Names and message sizes, or nothing if no entry has a size. Entries without sizes stay, because
   * they keep a less specific entry's sizes away from their methods.
   */
  List<Map<String, ?>> channelEntries() {
    return channelEntries;
  }

  /** Files the entry under each of its names, and returns those that are new, in clean form. */
  private static List<Map<String, String>> index(
      Fields fields, Entry entry, Map<String, Optional<MethodConfig>> byName, Warnings warnings) {
    List<Node> names = fields.get("name").elements();
    if (names.isEmpty()) {
      warnings.add(
          fields.object(),
          "has no name, so it applies to no method; write \"name\": [{}] for all methods, or"
              + " \"name\": [{\"service\": \"pkg.Service\"}]");
    }
    List<Map<String, String>> added = new ArrayList<>();
    for (Node node : names) {
      Fields parts = node.fields(warnings, "service", "method");
      String service = namePart(parts.get("service"), warnings);
      String method = namePart(parts.get("method"), warnings);
      if (service.isEmpty() && !method.isEmpty()) {
        throw parts.get("service").expected("the service of the method " + Printable.value(method));
      }
      String name = method.isEmpty() ? service : service + "/" + method;
      MethodConfig config = new MethodConfig(fields.object().path(), name, entry);
      String key = method.isEmpty() ? serviceKey(service) : name;
      MethodConfig earlier =
          byName.computeIfAbsent(key, unused -> Optional.of(config)).orElseThrow();
      if (earlier.equals(config)) {
        added.add(cleanName(service, method));
      } else if (earlier.entry().equals(entry)) {
        warnings.add(node, "repeats " + earlier.source() + " with equal settings; remove one");
      } else {
        throw node.refuse(
            "repeats " + earlier.source() + " with different settings; a name may have one entry");
      }
    }
    return List.copyOf(added);
  }

  private static String namePart(Node node, Warnings warnings) {
    String written = node.isPresent() ? node.string() : "";
    String name = written.strip();
    if (name.isEmpty() && !written.isEmpty()) {
      // Stripped, it would widen the entry, and retry methods that nobody named.
      warnings.add(node, "is blank, so it matches nothing; write a name, or remove the key");
      return written;
    }
    if (!name.equals(written)) {
      warnings.add(node, "the spaces round the name are ignored; write " + Printable.value(name));
    }
    if (name.contains("/") || name.contains("*")) {
      warnings.add(
          node,
          Printable.value(name)
              + " is matched literally; write {\"service\": \"pkg.Service\", \"method\":"
              + " \"Method\"}, and leave out a key to match all");
    }
    return name;
  }

  private static Map<String, String> cleanName(String service, String method) {
    if (method.isEmpty()) {
      return service.isEmpty() ? Map.of() : Map.of("service", service);
    }
    return Map.of("service", service, "method", method);
  }
}
