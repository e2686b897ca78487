package io.deadlinebudget.internal.admission;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Predicate;

/**
 * Runs seeded Poisson arrivals through {@link Permits} and a simulated server, in virtual seconds.
 * Handlers ignore cancellation, so work that has started is always done in full.
 */
final class Simulation {
  /** Close to overflow, which a nanosecond clock is allowed to be. */
  private static final long ORIGIN = Long.MAX_VALUE - 2_000_000_000L;

  private record Event(double time, long order, Runnable action) {}

  final class Call extends Ticket {
    final double arrival = now;
    final double deadline;
    final double work;
    final boolean fails;
    double end;
    double doneAtProgress;
    boolean ran;
    boolean succeeded;

    Call(int kind, double deadline) {
      super(methods.get(kind), nanos(), (long) (deadline * 1e9));
      this.deadline = deadline;
      this.fails = random.nextDouble() < fastErrors;
      this.work = fails ? 1e-4 : workload.kinds().get(kind).draw(random);
    }

    @Override
    public void carryOut(Decision decision) {
      if (decision == Decision.INVITE && permits.requestArrived(this, nanos())) {
        ran = true;
        backlog.add(this);
      } else {
        end = now;
      }
    }
  }

  // A scenario sets these, at the start or from at().
  double load;
  double speed = 1;
  double fastErrors;
  int workers;
  DoubleUnaryOperator deadlines;

  final Permits permits;
  private final Workload workload;
  private final Random random;
  private final List<Method> methods = new ArrayList<>();
  private final List<Call> calls = new ArrayList<>();
  private final Queue<Event> events =
      new PriorityQueue<>(Comparator.comparingDouble(Event::time).thenComparingLong(Event::order));
  private final Queue<Call> backlog = new ArrayDeque<>();
  private final Queue<Call> active =
      new PriorityQueue<>(Comparator.comparingDouble(call -> call.doneAtProgress));
  private double now;
  private long order;

  /** The work that a call would have had done, had it been active from the start. */
  private double progress;

  Simulation(Workload workload, boolean adaptive, double load, long seed) {
    this.workload = workload;
    this.load = load;
    this.workers = workload.workers();
    this.deadlines = unused -> workload.deadline();
    this.random = new Random(seed);
    this.permits = new Permits(adaptive ? new AdaptiveLimit(1, 1000) : workload::workers, 4096);
    workload.kinds().forEach(unused -> methods.add(new Method()));
  }

  Simulation at(double time, Runnable action) {
    events.add(new Event(time, order++, action));
    return this;
  }

  void send(double deadline) {
    Call call = new Call(workload.drawKind(random), deadline);
    calls.add(call);
    permits.arrive(call, nanos());
    if (call.state == Ticket.State.WAITING) {
      at(now + deadline, () -> expire(call));
    }
  }

  private void expire(Call call) {
    if (call.state == Ticket.State.WAITING) {
      call.end = now;
      permits.leave(call, nanos());
    }
  }

  /** Sends calls for that long, and lets them all end. */
  Simulation run(double seconds) {
    scheduleArrival(seconds);
    while (!events.isEmpty() || !active.isEmpty()) {
      double rate = speed * (workload.shared() ? Math.min(1, 1.0 * workers / active.size()) : 1);
      double nextDone =
          active.isEmpty() || rate == 0
              ? Double.POSITIVE_INFINITY
              : now + Math.max(0, active.peek().doneAtProgress - progress) / rate;
      boolean eventFirst = !events.isEmpty() && events.peek().time < nextDone;
      double next = eventFirst ? events.peek().time : nextDone;
      progress += (next - now) * rate;
      now = next;
      if (eventFirst) {
        events.remove().action.run();
      } else {
        complete(active.remove());
      }
      permits.decisions().forEach(Permits.Order::carryOut);
      while (!backlog.isEmpty() && (workload.shared() || active.size() < workers)) {
        Call call = backlog.remove();
        call.doneAtProgress = progress + call.work;
        active.add(call);
      }
    }
    return this;
  }

  /** The calls that arrived in that span. */
  Outcome between(double from, double to) {
    return new Outcome(
        calls.stream().filter(call -> call.arrival >= from && call.arrival < to).toList(),
        (to - from) * workload.workers());
  }

  private void scheduleArrival(double until) {
    double time = now - Math.log(1 - random.nextDouble()) / (load * workload.capacity());
    if (time < until) {
      at(
          time,
          () -> {
            send(deadlines.applyAsDouble(random.nextDouble()));
            scheduleArrival(until);
          });
    }
  }

  private void complete(Call call) {
    call.end = Math.min(now, call.arrival + call.deadline);
    call.succeeded = call.end == now && !call.fails;
    permits.finish(call, call.succeeded, nanos(), nanos());
  }

  private long nanos() {
    return ORIGIN + (long) (now * 1e9);
  }

  record Outcome(List<Call> calls, double workerSeconds) {
    Outcome only(Predicate<Call> filter) {
      return new Outcome(calls.stream().filter(filter).toList(), workerSeconds);
    }

    double success() {
      return 1.0 * only(call -> call.succeeded).calls.size() / calls.size();
    }

    /** The share of the workers' time that went into successes. */
    double goodput() {
      return only(call -> call.succeeded).work() / workerSeconds;
    }

    /** The share of the work done that went into failures. */
    double waste() {
      return only(call -> call.ran && !call.succeeded).work() / only(call -> call.ran).work();
    }

    double millisToSucceed(double quantile) {
      return only(call -> call.succeeded).millis(quantile);
    }

    double millisToFail(double quantile) {
      return only(call -> !call.succeeded).millis(quantile);
    }

    private double work() {
      return calls.stream().mapToDouble(call -> call.work).sum();
    }

    private double millis(double quantile) {
      double[] times = calls.stream().mapToDouble(c -> c.end - c.arrival).sorted().toArray();
      return times.length == 0 ? 0 : 1000 * times[(int) (quantile * (times.length - 1))];
    }
  }
}
