package io.deadlinebudget.internal.admission;

import static java.util.Comparator.comparingLong;

import io.deadlinebudget.internal.admission.Workload.Method;
import io.deadlinebudget.internal.admission.Workload.Resource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** The calls of a workload, drawn once so that every contender gets the very same ones. */
record Traffic(Workload workload, List<Arrival> arrivals) {
  private static final int WINDOWS = 100;
  private static final double HIT_TIME = 0.02;

  /** Times are in nanoseconds. The calls of one request share its number and cohort. */
  record Arrival(
      Method method, long at, long work, long budget, boolean hit, int request, int cohort) {}

  static Traffic of(Workload workload, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    List<Arrival> arrivals = new ArrayList<>();
    for (Method method : workload.methods()) {
      double highest = method.load().highest();
      double requestRate = method.rate() * highest * 2 / (1 + method.fanOut());
      for (double time = 0;
          (time += random.nextExponential() / requestRate) < workload.seconds(); ) {
        if (random.nextDouble() * highest < method.load().at().applyAsDouble(time)) {
          int request = arrivals.size();
          int cohort = random.nextInt(Demand.COHORTS);
          for (int calls = random.nextInt(method.fanOut()); calls >= 0; calls--) {
            boolean hit = random.nextDouble() < method.hitShare();
            double spread = Math.exp(method.sigma() * (random.nextGaussian() - method.sigma() / 2));
            double factor = hit ? HIT_TIME : method.slowdown().at().applyAsDouble(time);
            arrivals.add(
                new Arrival(
                    method,
                    nanos(time),
                    nanos(method.mean() * spread * factor),
                    nanos(method.deadline()),
                    hit,
                    request,
                    cohort));
          }
        }
      }
    }
    arrivals.sort(comparingLong(Arrival::at));
    return new Traffic(workload, arrivals);
  }

  static long nanos(double seconds) {
    return (long) (seconds * 1e9);
  }

  /** Returns how many calls a server with no bottleneck would answer in time. */
  long possible() {
    return arrivals.stream().filter(call -> call.work < call.budget).count();
  }

  /**
   * Returns how many calls are answered if, in each hundredth of the run, every resource is shed to
   * exactly its capacity at random. Where the cache's hits alone are more, it counts those.
   */
  double ideal() {
    final class Window {
      double work;
      int possible;
      int hits;
    }
    record Key(Resource resource, long index) {}
    long length = nanos(workload.seconds() / WINDOWS);
    Map<Key, Window> windows = new HashMap<>();
    for (Arrival call : arrivals) {
      Window window =
          windows.computeIfAbsent(
              new Key(call.method.resource(), call.at / length), key -> new Window());
      window.work += call.hit ? 0 : call.work;
      window.possible += call.work < call.budget ? 1 : 0;
      window.hits += call.hit ? 1 : 0;
    }
    double ideal = 0;
    for (Map.Entry<Key, Window> entry : windows.entrySet()) {
      Window window = entry.getValue();
      double share = Math.min(1, (double) entry.getKey().resource.workers * length / window.work);
      ideal += Math.max(window.hits, share * window.possible);
    }
    return ideal;
  }
}
