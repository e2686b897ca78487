package io.deadlinebudget.load.conditions;

import io.deadlinebudget.policy.Priority;
import java.time.Duration;

/**
 * One class of traffic.
 *
 * @param method the index of the method that it calls
 * @param calls how many calls the last relay makes to the leaf for each request, one after another
 */
public record Flow(
    String name,
    Arrivals arrivals,
    Work work,
    Duration deadline,
    int method,
    int calls,
    Sender sender) {

  /** A calling service, which has clients and connections of its own. */
  public record Sender(String name, Priority priority) {}

  public static Flow of(String name, Arrivals arrivals, Work work, Duration deadline) {
    return new Flow(name, arrivals, work, deadline, 0, 1, new Sender("caller", Priority.NORMAL));
  }

  public Flow toMethod(int index) {
    return new Flow(name, arrivals, work, deadline, index, calls, sender);
  }

  public Flow making(int leafCalls) {
    return new Flow(name, arrivals, work, deadline, method, leafCalls, sender);
  }

  /** Has a service of its own send it, which is named after the flow. */
  public Flow fromOwnSender(Priority priority) {
    return new Flow(name, arrivals, work, deadline, method, calls, new Sender(name, priority));
  }

  /** Returns for how long a request keeps a worker of the pool busy, on average. */
  public double poolSeconds() {
    return work.pooled() ? calls * work.meanSeconds() : 0;
  }
}
