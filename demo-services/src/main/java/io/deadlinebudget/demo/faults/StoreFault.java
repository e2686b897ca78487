package io.deadlinebudget.demo.faults;

import java.util.Locale;

/** What can go wrong in the store. */
public enum StoreFault {
  /** Nothing. */
  NONE,
  /** The cache takes 150 ms. */
  SLOW_CACHE,
  /** Every payment status takes a minute. */
  LATE_PAYMENT,
  /** One payment status in five takes a minute, starting with the first. */
  UNEVEN_PAYMENT,
  /** One call in five to each method is UNAVAILABLE, starting with the first. */
  FLAKY,
  /** Every call is UNAVAILABLE. */
  DEAD,
  /** A query for an order takes 40 ms in the database. */
  SLOW_DATABASE,
  /** A query for an order stays in the database until it is cancelled, or the hang is over. */
  HUNG_DATABASE;

  /** Returns the name that the command line takes. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
