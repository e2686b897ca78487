package io.deadlinebudget.internal.admission;

/** What admission has learned about one method. */
record Method(ServiceTimes times, Window.Baseline baseline) {
  Method() {
    this(new ServiceTimes(), new Window.Baseline());
  }
}
