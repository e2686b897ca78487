package io.deadlinebudget.load.conditions;

/** A replica's bottleneck: how many calls it can work on at once, and what the others do. */
public record Pool(Style style, int workers) {
  public static final Pool NONE = new Pool(Style.TIMER, 0);

  /** How a handler spends its service time. */
  public enum Style {
    /** It sets a timer and returns, so nothing is a bottleneck. */
    TIMER,
    /** It blocks for a worker, as for a pooled connection, and sleeps. */
    BLOCKING,
    /** It takes a free worker and sleeps, or answers UNAVAILABLE at once. */
    SHEDDING,
    /** It queues a task for the workers, and returns. */
    ASYNC,
    /** It computes. The workers are the machine's cores. */
    CPU
  }

  public static Pool blocking(int workers) {
    return new Pool(Style.BLOCKING, workers);
  }

  /** Returns the calls a second that keep every worker busy. */
  public double capacity(Work work) {
    return workers / work.meanSeconds();
  }
}
