package io.deadlinebudget.check;

import static io.deadlinebudget.check.Finding.Kind.CAP_BELOW_MINIMUM;
import static io.deadlinebudget.check.Finding.Kind.SETTING;
import static io.deadlinebudget.check.Finding.Severity.ERROR;
import static io.deadlinebudget.check.Finding.Severity.WARNING;
import static io.deadlinebudget.policy.BudgetPolicy.ALL;
import static io.deadlinebudget.policy.BudgetPolicy.Section.OUTBOUND;

import io.deadlinebudget.check.Finding.Severity;
import io.deadlinebudget.policy.Mode;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Finds the faults that hold whatever the deadline is. */
record SettingsCheck(Topology topology, Findings findings) {
  void run() {
    for (Service service : topology.services()) {
      service
          .policy
          .warnings()
          .forEach(warning -> warn(new Place(service.file, warning.path()), warning.message()));
      if (service.policy.mode().equals(Optional.of(Mode.OBSERVE))) {
        warn(
            new Place(service.file, "$.mode"),
            "the service only observes, and is checked as if it enforced; write \"enforce\" to get"
                + " these limits");
      }
      checkCalls(service);
    }
    for (Topology.ConfigFile file : topology.configs().values()) {
      file.config()
          .warnings()
          .forEach(warning -> warn(new Place(file.file(), warning.path()), warning.message()));
    }
  }

  private void checkCalls(Service caller) {
    Set<String> named = new TreeSet<>(caller.policy.hops(OUTBOUND).keySet());
    named.remove(ALL);
    named.forEach(name -> checkName(caller, name));
    named.forEach(name -> checkMinimum(topology.call(caller, name), ERROR));
    caller.calledMethods.forEach(method -> checkMinimum(topology.call(caller, method), ERROR));
    if (!caller.handlers.isEmpty()) {
      return;
    }
    // With no list of its calls, a service may call anything that another one serves.
    for (Service callee : topology.services()) {
      for (String name : callee.inboundNames) {
        if (!callee.equals(caller) && !name.equals(ALL)) {
          Call call = topology.call(caller, name);
          boolean known = named.contains(Topology.grpcService(name));
          checkMinimum(call, known ? ERROR : WARNING);
        }
      }
    }
  }

  /**
   * An outbound name that is misspelt limits nothing, and would hide the faults of the real one.
   */
  private void checkName(Service caller, String name) {
    boolean called =
        caller.calledMethods.stream()
            .anyMatch(method -> method.equals(name) || Topology.grpcService(method).equals(name));
    if (!called && !caller.handlers.isEmpty()) {
      warn(
          caller.place(OUTBOUND, name),
          "matches none of the calls that the policy lists, %s; correct the name, or list the call"
              .formatted(caller.calledMethods));
    } else if (topology.call(caller, name).callee().isEmpty() && topology.services().size() > 1) {
      warn(
          caller.place(OUTBOUND, name),
          "no one policy serves this, so its callee's limits are not checked; if the callee is in"
              + " the check, name this under its \"inbound\"");
    }
  }

  private void checkMinimum(Call call, Severity severity) {
    Setting cap = Setting.shortest(call.cap(), call.attemptTimeout());
    Setting minimum = call.minimum();
    // The way to the callee takes time, so a cap that equals the callee's minimum is too short too.
    boolean tooShort =
        minimum.isAbove(cap.time())
            || call.callee().filter(callee -> !cap.isAbove(callee.minimum().time())).isPresent();
    if (tooShort) {
      findings.add(
          severity,
          CAP_BELOW_MINIMUM,
          cap.place(),
          call.toString(),
          "%s may take %s, which is too little for the minimum of %s in %s, so every such call"
              + " fails; raise this limit or lower the minimum",
          cap.time(),
          minimum.time(),
          minimum.place());
    }
  }

  private void warn(Place place, String message) {
    findings.add(WARNING, SETTING, place, message, "%s");
  }
}
