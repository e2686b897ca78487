package io.deadlinebudget.check;

import static io.deadlinebudget.policy.BudgetPolicy.ALL;
import static io.deadlinebudget.policy.BudgetPolicy.Section.INBOUND;

import io.deadlinebudget.check.Service.Handler;
import io.deadlinebudget.config.ServiceConfig;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Knows which service serves a method, and which service config a call gets.
 *
 * @param configs by the channels that they are for: {@code *}, a caller, or {@code caller:callee}
 */
record Topology(Collection<Service> services, Map<String, ConfigFile> configs) {
  record ConfigFile(String file, ServiceConfig config) {}

  /** Takes a method, or the name of a gRPC service for all of its methods. */
  Call call(Service caller, String method) {
    Optional<Service> callee = serverOf(caller, method);
    ConfigFile config =
        Stream.of(caller.name + ":" + callee.map(s -> s.name).orElse(""), caller.name, ALL)
            .filter(configs::containsKey)
            .findFirst()
            .map(configs::get)
            .orElse(new ConfigFile("", ServiceConfig.empty()));
    return new Call(
        caller,
        method,
        callee.map(service -> new Handler(service, INBOUND, method)),
        config.config.forMethod(method.contains("/") ? method : method + "/"),
        config.file);
  }

  /** The handlers that make calls. */
  List<Handler> handlers() {
    return services.stream().flatMap(service -> service.handlers.stream()).toList();
  }

  /** The handlers that make calls and that no other handler calls. */
  List<Handler> entries() {
    Set<Handler> called = new HashSet<>();
    for (Service caller : services) {
      caller.calledMethods.forEach(method -> call(caller, method).callee().ifPresent(called::add));
    }
    return handlers().stream().filter(handler -> !called.contains(handler)).toList();
  }

  /** The handlers of this name that make calls. Several services may have the same route. */
  List<Handler> named(String name) {
    List<Handler> all = handlers();
    List<Handler> named = all.stream().filter(handler -> handler.name().equals(name)).toList();
    if (named.isEmpty()) {
      throw new IllegalArgumentException(
          "the entry must be a name that has \"calls\" in a policy, one of %s, but was \"%s\""
              .formatted(all.stream().map(Handler::name).toList(), name));
    }
    return named;
  }

  static String grpcService(String method) {
    return method.split("/", 2)[0];
  }

  /**
   * A method is served by the service whose inbound section names it, or else names its gRPC
   * service or another method of that, or else by the service that is called as its gRPC service
   * is.
   */
  private Optional<Service> serverOf(Service caller, String method) {
    String grpcService = grpcService(method);
    String simpleName = grpcService.substring(grpcService.lastIndexOf('.') + 1);
    List<Service> candidates =
        services.stream().filter(s -> !(s.equals(caller) && caller.isProxyFor(method))).toList();
    return onlyOne(candidates, service -> service.inboundNames.contains(method))
        .or(() -> onlyOne(candidates, service -> service.servedGrpcServices.contains(grpcService)))
        .or(() -> onlyOne(candidates, service -> service.name.equalsIgnoreCase(simpleName)));
  }

  /** Where several services fit, as for health checks, the callee is not known. */
  private static Optional<Service> onlyOne(List<Service> candidates, Predicate<Service> serves) {
    List<Service> found = candidates.stream().filter(serves).toList();
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }
}
