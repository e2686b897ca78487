package io.deadlinebudget.internal.admission;

import static java.util.stream.Collectors.toMap;

import io.deadlinebudget.internal.admission.Simulation.Call;
import io.deadlinebudget.internal.admission.Traffic.Arrival;
import io.deadlinebudget.internal.admission.Workload.Method;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;

/** What became of the calls of a simulation. */
record Outcome(List<Call> calls) {
  Outcome of(Method method) {
    return only(arrival -> arrival.method().equals(method));
  }

  /** Keeps the calls that arrived in that stretch of seconds. */
  Outcome between(double from, double to) {
    return only(arrival -> arrival.at() >= Traffic.nanos(from) && arrival.at() < Traffic.nanos(to));
  }

  long answered() {
    return calls.stream().filter(call -> call.answered).count();
  }

  double success() {
    return (double) answered() / calls.size();
  }

  /** Returns the share of requests whose every call was answered. */
  double requestSuccess() {
    Collection<Boolean> requests =
        calls.stream()
            .collect(
                toMap(call -> call.arrival.request(), call -> call.answered, Boolean::logicalAnd))
            .values();
    return (double) requests.stream().filter(whole -> whole).count() / requests.size();
  }

  /** Returns the seconds of work that went into answers. */
  double usefulWork() {
    return calls.stream().filter(call -> call.answered).mapToLong(call -> call.arrival.work()).sum()
        / 1e9;
  }

  double millisToSucceed(double quantile) {
    return millis(true, quantile);
  }

  double millisToFail(double quantile) {
    return millis(false, quantile);
  }

  private double millis(boolean answered, double quantile) {
    long[] sorted =
        calls.stream()
            .filter(call -> call.answered == answered)
            .mapToLong(call -> call.latency)
            .sorted()
            .toArray();
    return sorted.length == 0 ? 0 : sorted[(int) (quantile * (sorted.length - 1))] / 1e6;
  }

  private Outcome only(Predicate<Arrival> test) {
    return new Outcome(calls.stream().filter(call -> test.test(call.arrival)).toList());
  }
}
