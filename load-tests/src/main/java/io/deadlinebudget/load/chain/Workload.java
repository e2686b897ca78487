package io.deadlinebudget.load.chain;

import java.time.Duration;
import java.util.List;
import java.util.random.RandomGenerator;

/**
 * The work that the leaf does. Service times are lognormal.
 *
 * @param workers how many calls the leaf can work on at once
 * @param sigma the standard deviation of the logarithm of a service time
 * @param slowShare the share of calls that take ten times as long
 */
public record Workload(
    Style style,
    int workers,
    List<Method> methods,
    double sigma,
    double slowShare,
    Duration deadline) {

  private static final int SLOW_FACTOR = 10;

  /** How a handler spends its service time. */
  public enum Style {
    /** It blocks for a worker, as for a pooled connection, and sleeps. */
    BLOCKING,
    /** It queues a task for a pool of workers, and returns. */
    ASYNC,
    /** It computes. The workers are the machine's cores. */
    CPU
  }

  /** One method, and its share of the requests. */
  public record Method(double share, double meanMillis) {}

  /** Eight workers and one method of 20 ms: 400 calls a second. */
  public static Workload standard() {
    return new Workload(
        Style.BLOCKING, 8, List.of(new Method(1, 20)), 0.5, 0, Duration.ofMillis(300));
  }

  /** Thirty-two workers, and three methods of which the slowest takes thirty times the fastest. */
  public static Workload mixed() {
    List<Method> methods =
        List.of(new Method(0.70, 10), new Method(0.25, 80), new Method(0.05, 300));
    return new Workload(Style.ASYNC, 32, methods, 0.7, 0, Duration.ofMillis(1500));
  }

  /** Ten milliseconds of computing a call, on cores that the rest of the chain needs too. */
  public static Workload cpuBound() {
    int cores = Runtime.getRuntime().availableProcessors();
    return new Workload(
        Style.CPU, cores, List.of(new Method(1, 10)), 0.3, 0, Duration.ofMillis(300));
  }

  public Workload withSlowShare(double share) {
    return new Workload(style, workers, methods, sigma, share, deadline);
  }

  /** Returns the calls a second that keep every worker busy. */
  public double capacity() {
    double mean = methods.stream().mapToDouble(m -> m.share() * meanSeconds(m)).sum();
    return workers / mean;
  }

  double meanSeconds(Method method) {
    return method.meanMillis() / 1e3 * (1 + slowShare * (SLOW_FACTOR - 1));
  }

  int drawMethod(RandomGenerator random) {
    double left = random.nextDouble();
    int method = 0;
    while (method < methods.size() - 1 && (left -= methods.get(method).share()) >= 0) {
      method++;
    }
    return method;
  }

  long drawServiceNanos(int method, RandomGenerator random) {
    double spread = Math.exp(sigma * random.nextGaussian() - sigma * sigma / 2);
    double factor = random.nextDouble() < slowShare ? SLOW_FACTOR : 1;
    return (long) (methods.get(method).meanMillis() * 1e6 * spread * factor);
  }
}
