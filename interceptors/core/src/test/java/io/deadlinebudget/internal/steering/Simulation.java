package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Clients and replicas in virtual time. The clients pick with the real {@link Steering}, or by
 * plain round robin, and both meet the same calls for a seed. Times are in milliseconds unless
 * named.
 */
final class Simulation {
  private record Spell(int replica, double from, double until, Fault fault) {}

  private final int replicas;
  private final List<Traffic> traffic;
  private final List<Spell> spells = new ArrayList<>();
  private int clients = 1;
  private int workers = Integer.MAX_VALUE;
  private int longestQueue = Integer.MAX_VALUE;
  private int maxAttempts = 1;
  private double nextAttemptAfter;
  private boolean hedging;
  private double firstJoinsAt;

  Simulation(int replicas, Traffic... traffic) {
    this.replicas = replicas;
    this.traffic = List.of(traffic);
  }

  Simulation clients(int count) {
    clients = count;
    return this;
  }

  /** Gives each replica so many workers, and a queue that skips the calls that have ended. */
  Simulation workers(int count) {
    workers = count;
    return this;
  }

  Simulation sheddingPast(int queued) {
    longestQueue = queued;
    return this;
  }

  Simulation retrying(double attemptTimeout) {
    maxAttempts = 3;
    nextAttemptAfter = attemptTimeout;
    return this;
  }

  Simulation hedging(double delay) {
    hedging = true;
    return retrying(delay);
  }

  Simulation firstReplicaJoinsAt(double seconds) {
    firstJoinsAt = seconds * 1000;
    return this;
  }

  Simulation fault(int replica, Fault fault, double fromSeconds, double untilSeconds) {
    spells.add(new Spell(replica, fromSeconds * 1000, untilSeconds * 1000, fault));
    return this;
  }

  Simulation fault(int replica, Fault fault, double fromSeconds) {
    return fault(replica, fault, fromSeconds, Double.POSITIVE_INFINITY);
  }

  Simulation faultEverywhere(Fault fault, double fromSeconds, double untilSeconds) {
    IntStream.range(0, replicas).forEach(i -> fault(i, fault, fromSeconds, untilSeconds));
    return this;
  }

  Result steered(double seconds, long seed) {
    return new Run(true, seed).play(seconds * 1000);
  }

  Result roundRobin(double seconds, long seed) {
    return new Run(false, seed).play(seconds * 1000);
  }

  private static long nanos(double millis) {
    return (long) (millis * 1e6);
  }

  private final class Run {
    private final VirtualTime time = new VirtualTime(Long.MAX_VALUE - nanos(5000));
    private final List<Server> servers = new ArrayList<>();
    private final List<Client> callers = new ArrayList<>();
    private final List<Result.Call> ended = new ArrayList<>();
    private final boolean steers;
    private final Random arrivals;
    private final Random luck;

    Run(boolean steers, long seed) {
      this.steers = steers;
      this.arrivals = new Random(seed);
      this.luck = new Random(arrivals.nextLong());
    }

    Result play(double length) {
      IntStream.range(0, replicas).forEach(i -> servers.add(new Server()));
      IntStream.range(0, clients).forEach(i -> callers.add(new Client(i)));
      connect(1);
      after(firstJoinsAt, () -> connect(0));
      traffic.forEach(kind -> arrive(kind, length));
      time.advance(Duration.ofNanos(nanos(length + Traffic.NO_DEADLINE)));
      return new Result(ended, replicas);
    }

    private void connect(int first) {
      for (Client client : callers) {
        client.ready = IntStream.range(first, replicas).boxed().toList();
        client.steering.setReplicas(client.ready, now());
      }
    }

    private void arrive(Traffic kind, double length) {
      double gap = arrivals.nextExponential() * 1000 / kind.perSecond();
      if (millis() + gap < length) {
        after(
            gap,
            () -> {
              new Call(kind, callers.get(arrivals.nextInt(clients))).start();
              arrive(kind, length);
            });
      }
    }

    private long now() {
      return time.ticker().nanoTime();
    }

    private double millis() {
      return time.elapsed().toNanos() / 1e6;
    }

    private void after(double millis, Runnable task) {
      if (Double.isFinite(millis)) {
        var unused = time.scheduler().schedule(task, nanos(millis), NANOSECONDS);
      }
    }

    private Fault faultOf(int replica) {
      double at = millis();
      for (Spell spell : spells) {
        if (spell.replica == replica && spell.from <= at && at < spell.until) {
          return spell.fault;
        }
      }
      return Fault.NONE;
    }

    private static final class Client {
      final Steering<Integer> steering = new Steering<>();
      List<Integer> ready;
      int turn;

      Client(int turn) {
        this.turn = turn;
      }
    }

    private final class Server {
      private final Queue<Runnable> queue = new ArrayDeque<>();
      private int running;

      void serve(Call call, int number, Fault.Answer answer) {
        if (queue.size() >= longestQueue) {
          after(0.5, () -> call.attemptEnded(number, Code.UNAVAILABLE));
        } else if (answer.code() != Code.OK) {
          after(answer.delay(), () -> call.attemptEnded(number, answer.code()));
        } else {
          queue.add(() -> work(call, number, answer));
          drain();
        }
      }

      private void work(Call call, int number, Fault.Answer answer) {
        if (call.open.containsKey(number)) {
          running++;
          after(answer.work() + answer.delay(), () -> call.attemptEnded(number, Code.OK));
          after(
              answer.work(),
              () -> {
                running--;
                drain();
              });
        }
      }

      private void drain() {
        while (running < workers && !queue.isEmpty()) {
          queue.remove().run();
        }
      }
    }

    private final class Call {
      /** The open attempts by number. Under round robin the values are null. */
      final Map<Integer, Attempt<Integer>> open = new LinkedHashMap<>();

      private final List<Integer> tried = new ArrayList<>();
      private final double start = millis();
      private final Traffic kind;
      private final Client client;
      private final double work;
      private boolean over;

      Call(Traffic kind, Client client) {
        this.kind = kind;
        this.client = client;
        this.work = kind.work().applyAsDouble(arrivals);
      }

      void start() {
        after(kind.timeout(), () -> end(false));
        send();
      }

      private void send() {
        Attempt<Integer> attempt =
            steers ? client.steering.pick(kind.method(), kind.unary(), tried, now()) : null;
        int replica =
            steers ? attempt.target() : client.ready.get(client.turn++ % client.ready.size());
        if (steers) {
          client.steering.sent(attempt, nanos(start + kind.timeout() - millis()), now());
        }
        tried.add(replica);
        int number = tried.size();
        open.put(number, attempt);
        servers
            .get(replica)
            .serve(this, number, faultOf(replica).answer(kind.method(), work, luck));
        if (number < maxAttempts) {
          after(nextAttemptAfter, () -> attemptIsLate(number));
        }
      }

      private void attemptIsLate(int number) {
        if (open.containsKey(number) && number == tried.size()) {
          if (!hedging) {
            close(number, Code.CANCELLED);
          }
          send();
        }
      }

      void attemptEnded(int number, Code code) {
        if (!open.containsKey(number)) {
          return;
        }
        close(number, code);
        if (code == Code.UNAVAILABLE && tried.size() < maxAttempts) {
          send();
        } else if (code == Code.OK || open.isEmpty()) {
          end(code == Code.OK);
        }
      }

      private void close(int number, Code code) {
        Attempt<Integer> attempt = open.remove(number);
        if (steers) {
          client.steering.ended(attempt, code, now());
        }
      }

      private void end(boolean succeeded) {
        if (!over) {
          over = true;
          List.copyOf(open.keySet()).forEach(number -> close(number, Code.CANCELLED));
          ended.add(new Result.Call(kind.method(), start, millis() - start, succeeded, tried));
        }
      }
    }
  }
}
