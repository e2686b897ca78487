package io.deadlinebudget.check;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.check.Service.Handler;
import io.deadlinebudget.check.Topology.ConfigFile;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Checks that the policies and service configs of several services fit together, and fit the
 * deadline of a request. It reads files only, and calls nothing. Not thread-safe.
 *
 * <pre>{@code
 * Report report =
 *     new ChainCheck()
 *         .policy(Path.of("orders.json"))
 *         .policy(Path.of("store.json"))
 *         .serviceConfig("orders", Path.of("store-channel.json"))
 *         .run(Duration.ofMillis(300));
 * assertTrue(report.passed(), report::toString);
 * }</pre>
 *
 * <p>Input that cannot be checked is refused with an {@link IllegalArgumentException}.
 */
public final class ChainCheck {
  private final Map<String, Service> services = new LinkedHashMap<>();
  private final Map<String, ConfigFile> configs = new LinkedHashMap<>();

  /** Makes a check with no services. */
  public ChainCheck() {}

  /** Adds the service that a policy file describes. */
  public ChainCheck policy(Path file) throws IOException {
    return policy(file.toString(), BudgetPolicy.read(file));
  }

  /**
   * Adds a service, such as with its {@code budgets.policy()}.
   *
   * @param file names the policy in findings. If the policy has no {@code service}, the file's name
   *     without its extension is the service's.
   */
  public ChainCheck policy(String file, BudgetPolicy policy) {
    String name = policy.service().orElse(file.replaceAll(".*[/\\\\]|\\.[^./\\\\]*$", ""));
    Service earlier = services.get(name);
    if (earlier != null) {
      throw new IllegalArgumentException(
          "%s and %s are both for the service \"%s\"; give each its own \"service\""
              .formatted(earlier.file, file, name));
    }
    // Admission plays no part in the check, and the file may leave its concurrency to the code.
    BudgetPolicy code = BudgetPolicy.empty();
    for (String admitted : policy.admission().keySet()) {
      code = code.withAdmission(admitted, Admission.adaptive());
    }
    try {
      services.put(name, new Service(name, file, code.overlaidWith(policy)));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(file + ": " + e.getMessage(), e);
    }
    return this;
  }

  /**
   * Adds a service config. A call gets the one that is given for it most narrowly.
   *
   * @param channels {@code *} for all, a service's name for all of its calls, or {@code
   *     caller:callee}
   */
  public ChainCheck serviceConfig(String channels, Path file) throws IOException {
    return serviceConfig(channels, file.toString(), ServiceConfig.read(file));
  }

  /** As {@link #serviceConfig(String, Path)}, for a config that findings call {@code file}. */
  public ChainCheck serviceConfig(String channels, String file, ServiceConfig config) {
    ConfigFile earlier =
        configs.putIfAbsent(
            requireNonNull(channels, "channels"),
            new ConfigFile(requireNonNull(file, "file"), requireNonNull(config, "config")));
    if (earlier != null) {
      throw new IllegalArgumentException(
          "%s and %s are both for the channels \"%s\"; say which caller:callee each is for"
              .formatted(earlier.file(), file, channels));
    }
    return this;
  }

  /** Checks every entry: each handler that lists its calls, and that no other handler calls. */
  public Report run(Duration deadline) {
    Topology topology = topology();
    // Counting refuses a cycle, which would otherwise pass unseen if no entry leads to it.
    topology.handlers().forEach(handler -> CallCounts.of(topology, handler));
    return run(topology, topology.entries(), deadline);
  }

  /** Checks one inbound method or entry, such as a route. */
  public Report run(String entry, Duration deadline) {
    Topology topology = topology();
    return run(topology, topology.named(requireNonNull(entry, "entry")), deadline);
  }

  private Report run(Topology topology, List<Handler> entries, Duration deadline) {
    if (deadline.isNegative() || deadline.isZero() || deadline.compareTo(Setting.UNLIMITED) >= 0) {
      throw new IllegalArgumentException(
          "the deadline must be more than zero and under 100 years, but was " + deadline);
    }
    Findings findings = new Findings();
    List<Report.Entry> worstCases = new ArrayList<>();
    for (Handler entry : entries) {
      // Counting comes first, because it refuses the cycles that the walk would follow for ever.
      Map<String, Long> mostCalls = CallCounts.of(topology, entry);
      List<Row> rows = WorstCase.of(topology, entry, entry.receives(deadline), findings);
      worstCases.add(new Report.Entry(entry.name(), rows, mostCalls));
    }
    new SettingsCheck(topology, deadline, findings).run();
    if (entries.isEmpty()) {
      findings.add(
          Finding.Severity.WARNING,
          Finding.Kind.SETTING,
          new Place(services.values().iterator().next().file, "$.inbound"),
          "no entry lists its \"calls\"",
          "%s, so no sequence is checked and no worst case drawn; list them, or take them from the advice");
    }
    return new Report(deadline, findings.errorsFirst(), List.copyOf(worstCases));
  }

  private Topology topology() {
    if (services.isEmpty()) {
      throw new IllegalArgumentException("the check needs at least one policy");
    }
    configs.forEach(
        (channels, config) -> {
          List<String> names = List.of(channels.split(":", 2));
          if (!channels.equals(BudgetPolicy.ALL) && !services.keySet().containsAll(names)) {
            throw new IllegalArgumentException(
                "%s is for the channels \"%s\", but the services are %s"
                    .formatted(config.file(), channels, services.keySet()));
          }
        });
    return new Topology(services.values(), configs);
  }
}
