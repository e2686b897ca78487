package io.deadlinebudget.load.cost;

/** Two stacks whose speeds are compared in one JVM. */
public enum Duel {
  NETTY("Throughput on Netty", Stack.PLAIN, Stack.DEADLINES),
  RETRIES("Throughput in-process, with a retry policy", Stack.NATIVE_RETRY, Stack.RETRY_WRAPPER),
  SMALL("Throughput in-process, at scale 1", Stack.PLAIN, Stack.DEADLINES_AND_RETRIES),
  LARGE("Throughput in-process, at scale 10", Stack.PLAIN, Stack.DEADLINES_AND_RETRIES);

  private final String title;
  private final Stack peer;
  private final Stack ours;

  Duel(String title, Stack peer, Stack ours) {
    this.title = title;
    this.peer = peer;
    this.ours = ours;
  }

  public String title() {
    return title;
  }

  public Stack peer() {
    return peer;
  }

  public Stack ours() {
    return ours;
  }
}
