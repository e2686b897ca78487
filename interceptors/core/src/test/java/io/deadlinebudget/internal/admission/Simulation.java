package io.deadlinebudget.internal.admission;

import static java.util.Comparator.comparingDouble;

import io.deadlinebudget.internal.admission.SharedLimit.Bounds;
import io.deadlinebudget.internal.admission.Ticket.Result;
import io.deadlinebudget.internal.admission.Traffic.Arrival;
import io.deadlinebudget.internal.admission.Workload.Kind;
import io.deadlinebudget.internal.admission.Workload.Resource;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.Priority;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;

/** A server in virtual time, which asks the real {@link Limiter} about each call. */
final class Simulation {
  private record Event(long at, Runnable action) implements Comparable<Event> {
    @Override
    public int compareTo(Event other) {
      return Long.compare(at, other.at);
    }
  }

  private final Queue<Event> events = new PriorityQueue<>();
  private final Limiter limiter = new Limiter();
  private final SharedLimit shared;
  private final Map<String, MethodLoad> methods = new HashMap<>();
  private final Map<Resource, Backend> backends = new HashMap<>();
  private final Map<Long, Queue<Call>> byBudget = new HashMap<>();
  private long now;

  private Simulation(Admission admission) {
    shared = admission.isNone() ? null : new SharedLimit(Bounds.of(admission));
  }

  /** Runs the traffic to its end. */
  static Outcome run(Traffic traffic, Admission admission) {
    Simulation simulation = new Simulation(admission);
    List<Call> calls = new ArrayList<>(traffic.arrivals().size());
    for (Arrival arrival : traffic.arrivals()) {
      simulation.runUntil(arrival.at());
      calls.add(simulation.arrive(arrival));
    }
    simulation.runUntil(Long.MAX_VALUE);
    if (!admission.isNone() && simulation.shared.running() + simulation.shared.waiting() != 0) {
      throw new AssertionError("A permit or a waiter was left over");
    }
    return new Outcome(calls);
  }

  private void runUntil(long time) {
    while (!events.isEmpty() && events.peek().at <= time) {
      Event event = events.remove();
      now = event.at;
      event.action.run();
    }
    now = time;
  }

  private void after(long delay, Runnable action) {
    events.add(new Event(now + delay, action));
  }

  private Call arrive(Arrival arrival) {
    Call call = new Call(arrival);
    if (shared == null || limiter.tryAdmit(call, now)) {
      call.start();
    } else {
      limiter.arrive(call, now).forEach(Limiter.Order::carryOut);
    }
    if (!call.over && !(call.started && arrival.hit())) {
      Queue<Call> expiring =
          byBudget.computeIfAbsent(arrival.budget(), budget -> new ArrayDeque<>());
      expiring.add(call);
      if (expiring.size() == 1) {
        after(arrival.budget(), () -> expireFirst(expiring));
      }
    }
    return call;
  }

  /** Calls with one budget expire in order, so they need one event between them. */
  private void expireFirst(Queue<Call> expiring) {
    expiring.remove().expire();
    while (!expiring.isEmpty() && expiring.peek().over) {
      expiring.remove();
    }
    if (!expiring.isEmpty()) {
      after(expiring.peek().remaining(now), () -> expireFirst(expiring));
    }
  }

  final class Call extends Ticket {
    final Arrival arrival;
    boolean answered;
    long latency;
    boolean working;
    private boolean started;
    private boolean over;
    private boolean expired;
    private double doneAtProgress;

    Call(Arrival arrival) {
      super(
          methods.computeIfAbsent(arrival.method().name(), name -> new MethodLoad()),
          Simulation.this.shared,
          now,
          arrival.budget(),
          true);
      this.arrival = arrival;
      this.latency = arrival.budget();
    }

    @Override
    protected Priority priority() {
      return arrival.method().priority();
    }

    @Override
    protected int cohort() {
      return arrival.cohort();
    }

    @Override
    protected Object caller() {
      return arrival.method().caller();
    }

    @Override
    protected void carryOut(Decision decision) {
      if (decision == Decision.RUN) {
        start();
      } else {
        over = true;
        latency = now - arrival.at();
      }
    }

    private void start() {
      started = true;
      if (arrival.hit() || arrival.method().resource().kind == Kind.NO_BOTTLENECK) {
        after(arrival.work(), this::end);
      } else {
        backend().start(this);
      }
    }

    private void expire() {
      if (over) {
        return;
      }
      expired = true;
      over = !started;
      if (shared != null) {
        limiter.missed(this, now).forEach(Limiter.Order::carryOut);
      }
      if (started) {
        switch (arrival.method().resource().kind) {
          case NO_BOTTLENECK -> end();
          case POOL_UNSEEN -> after(method.lease(), this::end);
          case POOL_DROPS_EXPIRED, CORES_STOP -> backend().cancel(this);
          case POOL_WORKS_ON, CORES_WORK_ON -> {}
        }
      }
    }

    private void end() {
      if (over) {
        return;
      }
      over = true;
      answered = !expired;
      latency = Math.min(latency, now - arrival.at());
      if (shared != null) {
        limiter
            .end(this, answered ? Result.ANSWERED : Result.MISSED, now, now)
            .forEach(Limiter.Order::carryOut);
      }
    }

    private Backend backend() {
      return backends.computeIfAbsent(
          arrival.method().resource(),
          resource ->
              resource.kind == Kind.CORES_STOP || resource.kind == Kind.CORES_WORK_ON
                  ? new Cores(resource)
                  : new Pool(resource));
    }
  }

  private interface Backend {
    void start(Call call);

    void cancel(Call call);
  }

  /** Workers that take calls first come, first served, and finish what they start. */
  private final class Pool implements Backend {
    private final Queue<Call> waiting = new ArrayDeque<>();
    private final Resource resource;
    private final boolean dropsExpired;
    private int idle;

    Pool(Resource resource) {
      this.resource = resource;
      idle = resource.workers;
      dropsExpired = resource.kind == Kind.POOL_DROPS_EXPIRED;
    }

    @Override
    public void start(Call call) {
      waiting.add(call);
      serve();
    }

    @Override
    public void cancel(Call call) {
      if (!call.working) {
        call.end();
      }
    }

    private void serve() {
      while (idle > 0 && !waiting.isEmpty()) {
        Call call = waiting.remove();
        if (!(dropsExpired && call.over)) {
          idle--;
          call.working = true;
          after(
              stallLeft() + call.arrival.work(),
              () -> {
                idle++;
                serve();
                call.end();
              });
        }
      }
    }

    private long stallLeft() {
      return now < Traffic.nanos(resource.stallsAt)
          ? 0
          : Math.max(0, Traffic.nanos(resource.resumesAt) - now);
    }
  }

  /** Processor sharing: every call makes the same progress, which is slower the more there are. */
  private final class Cores implements Backend {
    private final Queue<Call> calls =
        new PriorityQueue<>(comparingDouble(call -> call.doneAtProgress));
    private final int cores;
    private int active;
    private double progress;
    private long updatedAt;
    private long latestPlan;

    Cores(Resource resource) {
      cores = resource.workers;
    }

    @Override
    public void start(Call call) {
      changeActive(1);
      call.working = true;
      call.doneAtProgress = progress + call.arrival.work();
      calls.add(call);
      plan();
    }

    @Override
    public void cancel(Call call) {
      if (call.working) {
        changeActive(-1);
        call.working = false;
        plan();
        call.end();
      }
    }

    private void changeActive(int change) {
      progress += (now - updatedAt) * speed();
      updatedAt = now;
      active += change;
    }

    private double speed() {
      return Math.min(1, (double) cores / active);
    }

    private void plan() {
      long plan = ++latestPlan;
      while (!calls.isEmpty() && !calls.peek().working) {
        calls.remove();
      }
      Call first = calls.peek();
      if (first != null) {
        after(
            (long) Math.max(0, (first.doneAtProgress - progress) / speed()),
            () -> {
              if (plan == latestPlan) {
                cancel(first);
              }
            });
      }
    }
  }
}
