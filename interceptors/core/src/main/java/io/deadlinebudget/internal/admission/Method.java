package io.deadlinebudget.internal.admission;

/** What admission has learned about one method. */
public record Method(ServiceTimes times, Window.Baseline baseline) {
  public Method() {
    this(new ServiceTimes(), new Window.Baseline());
  }
}
