package io.deadlinebudget.internal.admission;

import io.deadlinebudget.policy.Priority;
import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** Traffic for a simulated server. All times are in seconds. */
record Workload(List<Method> methods, double seconds) {
  enum Kind {
    /** Calls wait on timers, and never for each other. */
    NO_BOTTLENECK,
    /** A pool that does all the work that it is given, while the handler waits for it. */
    POOL_WORKS_ON,
    /** The same pool behind an async handler that drops a cancelled call, hiding the backlog. */
    POOL_UNSEEN,
    /** A pool whose waiters give up at their deadlines. */
    POOL_DROPS_EXPIRED,
    /** Cores that all calls share, and work that goes on after its deadline. */
    CORES_WORK_ON,
    /** Cores that all calls share, and work that stops at its deadline. */
    CORES_STOP
  }

  /** What methods may share. Two resources with the same numbers are still two. */
  static final class Resource {
    final Kind kind;
    final int workers;

    /** A pool's work that starts between these two times waits until the second. */
    final double stallsAt;

    final double resumesAt;

    Resource(Kind kind, int workers) {
      this(kind, workers, 0, 0);
    }

    Resource(Kind kind, int workers, double stallsAt, double resumesAt) {
      this.kind = kind;
      this.workers = workers;
      this.stallsAt = stallsAt;
      this.resumesAt = resumesAt;
    }

    static Resource none() {
      return new Resource(Kind.NO_BOTTLENECK, Integer.MAX_VALUE);
    }

    @Override
    public String toString() {
      return kind == Kind.NO_BOTTLENECK ? kind.toString() : kind + " of " + workers;
    }
  }

  /** A factor that changes over time, with words for it. */
  record Curve(String words, double highest, DoubleUnaryOperator at) {
    static Curve flat(double level) {
      return new Curve("%.2f".formatted(level), level, time -> level);
    }

    /** It is {@code during} from {@code from} until {@code to}, and otherwise {@code usual}. */
    static Curve step(double usual, double during, double from, double to) {
      return new Curve(
          "%.2f, but %.2f from %.1f to %.1f s".formatted(usual, during, from, to),
          Math.max(usual, during),
          time -> time >= from && time < to ? during : usual);
    }

    static Curve swing(double low, double high, double each) {
      return new Curve(
          "%.2f and %.2f in turns of %.1f s".formatted(low, high, each),
          high,
          time -> (int) (time / each) % 2 == 0 ? low : high);
    }

    static Curve ramp(double start, double end, double seconds) {
      return new Curve(
          "from %.2f to %.2f".formatted(start, end),
          Math.max(start, end),
          time -> start + (end - start) * time / seconds);
    }

    @Override
    public String toString() {
      return words;
    }
  }

  /**
   * One stream of calls. Streams with the same name are one method to admission.
   *
   * @param rate calls a second, which {@code load} multiplies
   * @param mean the mean of the lognormal service time, which {@code slowdown} multiplies
   * @param hitShare the share of calls that a cache answers, in a fiftieth of the mean
   * @param fanOut a request makes from one to this many calls at once, and needs them all
   */
  record Method(
      String name,
      Resource resource,
      double rate,
      Curve load,
      double mean,
      double sigma,
      Curve slowdown,
      double deadline,
      double hitShare,
      Priority priority,
      String caller,
      int fanOut) {

    static Method of(
        String name, Resource resource, double rate, double mean, double sigma, double deadline) {
      return new Method(
          name,
          resource,
          rate,
          Curve.flat(1),
          mean,
          sigma,
          Curve.flat(1),
          deadline,
          0,
          Priority.NORMAL,
          "caller",
          1);
    }

    Method withLoad(Curve curve) {
      return new Method(
          name, resource, rate, curve, mean, sigma, slowdown, deadline, hitShare, priority, caller,
          fanOut);
    }

    Method withSlowdown(Curve curve) {
      return new Method(
          name, resource, rate, load, mean, sigma, curve, deadline, hitShare, priority, caller,
          fanOut);
    }

    Method withHits(double share) {
      return new Method(
          name, resource, rate, load, mean, sigma, slowdown, deadline, share, priority, caller,
          fanOut);
    }

    Method from(String who, Priority itsPriority) {
      return new Method(
          name,
          resource,
          rate,
          load,
          mean,
          sigma,
          slowdown,
          deadline,
          hitShare,
          itsPriority,
          who,
          fanOut);
    }

    Method withFanOut(int most) {
      return new Method(
          name, resource, rate, load, mean, sigma, slowdown, deadline, hitShare, priority, caller,
          most);
    }

    @Override
    public String toString() {
      return "%s on %s: %.0f a second x (%s); %.1f ms, sigma %.1f x (%s); deadline %.0f ms; hits %.2f"
          .formatted(
              name, resource, rate, load, mean * 1e3, sigma, slowdown, deadline * 1e3, hitShare);
    }
  }

  static Workload of(double seconds, Method... methods) {
    return new Workload(List.of(methods), seconds);
  }
}
