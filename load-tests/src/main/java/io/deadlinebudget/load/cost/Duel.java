package io.deadlinebudget.load.cost;

import java.util.Locale;

/** Two stacks whose speeds are compared in one JVM. */
public enum Duel {
  NETTY("Throughput on Netty", Stack.PLAIN, Stack.DEADLINES, 150),
  RETRIES(
      "Throughput in-process, with a retry policy", Stack.NATIVE_RETRY, Stack.RETRY_WRAPPER, 60),
  SCALE_SMALL("Throughput in-process, at scale 1", Stack.PLAIN, Stack.DEADLINES_AND_RETRIES, 60),
  SCALE_LARGE("Throughput in-process, at scale 10", Stack.PLAIN, Stack.DEADLINES_AND_RETRIES, 60),
  STEERING_SMALL("Throughput on Netty, 3 replicas", Stack.ROUND_ROBIN, Stack.STEERING, 120),
  STEERING_LARGE("Throughput on Netty, 300 replicas", Stack.ROUND_ROBIN, Stack.STEERING, 120);

  private final String title;
  private final Stack peer;
  private final Stack ours;
  private final int rounds;

  Duel(String title, Stack peer, Stack ours, int rounds) {
    this.title = title;
    this.peer = peer;
    this.ours = ours;
    this.rounds = rounds;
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

  /** Returns how many rounds are measured. Netty is noisier, and needs more. */
  int rounds() {
    return rounds;
  }

  /** Returns what {@code --row} takes. */
  String id() {
    return "speed-" + name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
