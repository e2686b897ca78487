package io.deadlinebudget.internal.steering;

import java.util.List;
import java.util.stream.IntStream;

/** What became of a simulation's calls. Times are in milliseconds. */
record Result(List<Call> calls, int replicas) {
  /** A call that began at {@code start}, with the replicas that its attempts went to. */
  record Call(String method, double start, double took, boolean succeeded, List<Integer> tried) {}

  Result from(double seconds) {
    return new Result(
        calls.stream().filter(call -> call.start >= seconds * 1000).toList(), replicas);
  }

  Result until(double seconds) {
    return new Result(
        calls.stream().filter(call -> call.start < seconds * 1000).toList(), replicas);
  }

  Result of(String method) {
    return new Result(calls.stream().filter(call -> call.method.equals(method)).toList(), replicas);
  }

  double successPercent() {
    return 100.0 * calls.stream().filter(Call::succeeded).count() / calls.size();
  }

  double p99() {
    return calls.stream().mapToDouble(Call::took).sorted().toArray()[calls.size() * 99 / 100];
  }

  double attemptsPerCall() {
    return calls.stream().mapToInt(call -> call.tried.size()).average().orElseThrow();
  }

  /** Returns the first attempts that a replica got, over the mean of all replicas. */
  double share(int replica) {
    long got = calls.stream().filter(call -> call.tried.get(0) == replica).count();
    return (double) got * replicas / calls.size();
  }

  double highestShare() {
    return IntStream.range(0, replicas).mapToDouble(this::share).max().orElseThrow();
  }

  double lowestShare() {
    return IntStream.range(0, replicas).mapToDouble(this::share).min().orElseThrow();
  }
}
