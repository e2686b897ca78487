package io.deadlinebudget.check;

import static io.deadlinebudget.policy.BudgetPolicy.Section.ENTRIES;
import static io.deadlinebudget.policy.BudgetPolicy.Section.INBOUND;
import static java.util.stream.Collectors.toSet;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.deadlinebudget.policy.Reserve;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** One service of the chain, as its policy file describes it. */
final class Service {
  private static final Reserve DEFAULT_RESERVE = Reserve.fraction(0.10);

  /** An inbound method or an entry. */
  record Handler(Service service, Section section, String name) {
    Optional<Step> calls() {
      return service.policy.calls(section, name);
    }

    Setting cap() {
      return service.cap(section, name);
    }

    /** An entry mostly inherits no deadline, and then has its default timeout. */
    Duration receives(Duration deadline) {
      Optional<Duration> timeout = service.policy.resolve(section, name).defaultTimeout();
      return section == ENTRIES ? Setting.min(deadline, timeout.orElse(deadline)) : deadline;
    }

    Setting minimum() {
      return service.minimum(section, name);
    }
  }

  final String name;
  final String file;
  final BudgetPolicy policy;
  final Set<String> inboundNames;

  /** The gRPC services that those names belong to. */
  final Set<String> servedGrpcServices;

  /** The handlers whose calls the policy lists. */
  final List<Handler> handlers;

  /** The methods that those handlers call. */
  final Set<String> calledMethods = new TreeSet<>();

  Service(String name, String file, BudgetPolicy policy) {
    this.name = name;
    this.file = file;
    this.policy = policy;
    inboundNames = policy.hops(INBOUND).keySet();
    servedGrpcServices = inboundNames.stream().map(Topology::grpcService).collect(toSet());
    handlers =
        Stream.of(ENTRIES, INBOUND)
            .flatMap(
                section ->
                    policy.hops(section).keySet().stream()
                        .map(hop -> new Handler(this, section, hop)))
            .filter(handler -> handler.calls().isPresent())
            .toList();
    handlers.forEach(
        handler -> handler.calls().ifPresent(all -> methods(all).forEach(calledMethods::add)));
  }

  Setting cap(Section section, String hop) {
    Duration cap = policy.resolve(section, hop).cap().orElse(Setting.UNLIMITED);
    return new Setting(cap, place(section, hop, "cap"));
  }

  Setting minimum(Section section, String hop) {
    Duration minimum = policy.resolve(section, hop).minimum().orElse(Duration.ZERO);
    return new Setting(minimum, place(section, hop, "minimum"));
  }

  /** Whether it serves a method by calling the same method, which must then be another's. */
  boolean isProxyFor(String method) {
    return policy.calls(INBOUND, method).stream()
        .flatMap(Service::methods)
        .anyMatch(method::equals);
  }

  Duration reserveOf(Duration budget) {
    return policy.reserve().orElse(DEFAULT_RESERVE).of(budget);
  }

  Place place(Section section, String hop) {
    return new Place(file, "$." + section.name().toLowerCase(Locale.ROOT) + "." + hop);
  }

  private Place place(Section section, String hop, String setting) {
    return policy
        .source(section, hop, setting)
        .map(path -> new Place(file, path))
        .orElse(place(section, hop).child(setting));
  }

  private static Stream<String> methods(Step step) {
    return step.kind() == Step.Kind.CALL
        ? Stream.of(step.name())
        : step.parts().stream().flatMap(Service::methods);
  }
}
