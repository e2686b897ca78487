package io.deadlinebudget.internal.steering;

import java.util.Random;
import java.util.function.ToDoubleFunction;

/**
 * Calls of one method, which arrive at random. Times are in milliseconds.
 *
 * @param work how long a healthy replica takes
 * @param timeout when the caller gives up, by a deadline or a cancel
 */
record Traffic(
    String method, boolean unary, double perSecond, ToDoubleFunction<Random> work, double timeout) {
  static final double NO_DEADLINE = 1e9;

  /** Returns unary calls of about 10 ms, with a deadline of 300 ms. */
  static Traffic of(double perSecond) {
    return new Traffic("Get", true, perSecond, lognormal(10, 0.2), 300);
  }

  static ToDoubleFunction<Random> lognormal(double mean, double sigma) {
    return random -> mean * Math.exp(sigma * random.nextGaussian() - sigma * sigma / 2);
  }

  Traffic named(String name) {
    return new Traffic(name, unary, perSecond, work, timeout);
  }

  /** A stream's work is the time until its first response. */
  Traffic streaming() {
    return new Traffic(method, false, perSecond, work, timeout);
  }

  Traffic taking(ToDoubleFunction<Random> millis) {
    return new Traffic(method, unary, perSecond, millis, timeout);
  }

  Traffic within(double millis) {
    return new Traffic(method, unary, perSecond, work, millis);
  }
}
