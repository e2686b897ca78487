package io.deadlinebudget.config;

import io.deadlinebudget.config.ServiceConfig.Warning;
import io.deadlinebudget.internal.json.Node;
import java.util.ArrayList;
import java.util.List;

/** Collects the warnings of one parse, up to a limit, and counts the rest. */
final class Warnings implements Node.UnknownKeys {
  private static final int MAX_KEPT = 100;

  private final List<Warning> kept = new ArrayList<>();
  private int dropped;

  void add(Node where, String message) {
    if (kept.size() < MAX_KEPT) {
      kept.add(new Warning(where.path(), message));
    } else {
      dropped++;
    }
  }

  @Override
  public void found(Node field, String key, List<String> known) {
    add(
        field,
        DnsRecord.isConfigKey(key)
            ? "unknown key, ignored; this looks like a choice from a DNS record, so "
                + DnsRecord.FIX
            : "unknown key, ignored; write one of " + String.join(", ", known));
  }

  List<Warning> toList() {
    List<Warning> all = new ArrayList<>(kept);
    if (dropped > 0) {
      all.add(new Warning("$", dropped + " more warnings are not shown"));
    }
    return List.copyOf(all);
  }
}
