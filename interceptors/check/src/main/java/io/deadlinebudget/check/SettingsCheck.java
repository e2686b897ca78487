package io.deadlinebudget.check;

import static io.deadlinebudget.check.Finding.Kind.CAP_BELOW_MINIMUM;
import static io.deadlinebudget.check.Finding.Kind.SETTING;
import static io.deadlinebudget.check.Finding.Severity.ERROR;
import static io.deadlinebudget.check.Finding.Severity.WARNING;
import static io.deadlinebudget.policy.BudgetPolicy.ALL;
import static io.deadlinebudget.policy.BudgetPolicy.Section.OUTBOUND;

import io.deadlinebudget.check.Finding.Severity;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Finds the faults that show without following a request, and so need no list of calls. */
record SettingsCheck(Topology topology, Duration deadline, Findings findings) {
  private static final int MOST_NAMES_SHOWN = 10;

  void run() {
    for (Service service : topology.services()) {
      service
          .policy
          .warnings()
          .forEach(warning -> warn(new Place(service.file, warning.path()), warning.message()));
      checkModes(service);
      checkCalls(service);
    }
    for (Topology.ConfigFile file : topology.configs().values()) {
      file.config()
          .warnings()
          .forEach(warning -> warn(new Place(file.file(), warning.path()), warning.message()));
    }
  }

  private void checkModes(Service service) {
    BudgetPolicy policy = service.policy;
    Set<String> paths = new TreeSet<>();
    policy.mode().filter(Mode.OBSERVE::equals).ifPresent(mode -> paths.add("$.mode"));
    for (Section section : Section.values()) {
      Stream.concat(policy.hops(section).keySet().stream(), policy.modes().keySet().stream())
          .filter(name -> policy.mode(section, name).equals(Optional.of(Mode.OBSERVE)))
          .forEach(name -> policy.source(section, name, "mode").ifPresent(paths::add));
    }
    for (String path : paths) {
      warn(
          new Place(service.file, path),
          "these limits are only observed, but are checked as if they were enforced; write"
              + " \"enforce\" to get them");
    }
  }

  private void checkCalls(Service caller) {
    Set<String> named = new TreeSet<>(caller.policy.hops(OUTBOUND).keySet());
    named.remove(ALL);
    Set<String> called = new TreeSet<>(caller.calledMethods);
    caller.calledMethods.forEach(method -> called.add(Topology.grpcService(method)));
    named.forEach(name -> checkName(caller, name, called.contains(name)));
    named.forEach(name -> checkMinimum(topology.call(caller, name), ERROR));
    caller.calledMethods.forEach(method -> checkMinimum(topology.call(caller, method), ERROR));
    if (!caller.handlers.isEmpty()) {
      return;
    }
    named.forEach(name -> checkAtBest(topology.call(caller, name)));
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
  private void checkName(Service caller, String name, boolean called) {
    if (!called && !caller.handlers.isEmpty()) {
      warn(
          caller.place(OUTBOUND, name),
          "matches none of the calls that the policy lists, %s; correct the name, or list the call"
              .formatted(caller.calledMethods.stream().limit(MOST_NAMES_SHOWN).toList()));
    } else if (topology.call(caller, name).callee().isEmpty() && topology.services().size() > 1) {
      warn(
          caller.place(OUTBOUND, name),
          "no one policy serves this, so its callee's limits are not checked; if the callee is in"
              + " the check, name this under its \"inbound\"");
    }
  }

  /** Checks a call with the most time that it could have: as the first step at the entry. */
  private void checkAtBest(Call call) {
    Duration room = deadline.minus(call.caller().reserveOf(deadline));
    Duration granted = Setting.min(room, call.cap().time());
    if (call.minimum().isAbove(room)) {
      findings.belowMinimum(call.toString(), call.minimum(), room);
    } else if (!call.minimum().isAbove(granted)) {
      new RetryCheck(call, granted, findings).run();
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
