package io.deadlinebudget.demo.scenes;

import io.deadlinebudget.demo.faults.StoreFault;
import java.time.Duration;
import java.util.Locale;

/** What a scene sets up. What comes of it is measured, and so is not written here. */
public enum Scene {
  HEALTHY(StoreFault.NONE, 300, "Healthy: the order is in the cache"),
  SLOW_CACHE(StoreFault.SLOW_CACHE, 300, "Slow cache: it takes 150 ms, and its cap is 50 ms"),
  LATE_PAYMENT(
      StoreFault.LATE_PAYMENT, 300, "Late optional call: the payment status does not come"),
  TOO_LITTLE(StoreFault.NONE, 70, "Too little budget: orders has a minimum of 80 ms"),
  FLAKY_STORE(StoreFault.FLAKY, 300, "Flaky store: the first call to each method fails"),
  DEAD_STORE(StoreFault.DEAD, 300, "Dead store: every call fails, for request after request"),
  HUNG_DATABASE(StoreFault.HUNG_DATABASE, 300, "Hung database: the query needs a second"),
  RETRY_STORM(
      StoreFault.DEAD, 5000, "Retry storm: caller, gateway and orders each allow 3 attempts"),
  HEDGE(
      StoreFault.UNEVEN_PAYMENT,
      300,
      "Hedge: one payment call hangs, and the hedging delay is 60 ms"),
  OVERLOAD(
      StoreFault.SLOW_DATABASE, 300, "Overload: 200 queries a second, 40 ms each, 4 connections"),
  BATCH_FLOOD(
      StoreFault.SLOW_DATABASE,
      300,
      "Batch flood: 300 background queries a second beside 30 for checkout, room for 100"),
  LIVE_CAP(
      StoreFault.SLOW_CACHE,
      500,
      "Live policy: the cache takes 150 ms, and its cap goes from 50 to 250 ms under load"),
  LOST_CONNECTION(
      StoreFault.LATE_PAYMENT,
      5000,
      "Lost connection: it drops under 100 calls to a healthy store"),
  SICK_REPLICA(
      StoreFault.LATE_PAYMENT,
      300,
      "Sick replica: one store of three never answers, and nothing is retried");

  private final StoreFault fault;
  private final Duration deadline;
  private final String title;

  Scene(StoreFault fault, int deadlineMillis, String title) {
    this.fault = fault;
    this.deadline = Duration.ofMillis(deadlineMillis);
    this.title = title;
  }

  StoreFault fault() {
    return fault;
  }

  Duration deadline() {
    return deadline;
  }

  String title() {
    return title;
  }

  /** Returns the name that the command line takes. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
