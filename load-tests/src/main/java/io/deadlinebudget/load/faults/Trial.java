package io.deadlinebudget.load.faults;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;

import io.deadlinebudget.load.faults.Load.Ending;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Takes one fleet through the faults, on the calling thread. */
final class Trial {
  private static final Duration PHASE = Duration.ofSeconds(6);
  private static final Duration POLL = Duration.ofMillis(500);
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

  /**
   * What a trial saw.
   *
   * @param openHops the hops in gateway and orders that had not ended once the load was over
   */
  record Result(List<Phase> phases, long openHops) {}

  /** The state at the end of a phase. */
  private record Mark(String phase, long nanoTime, int sent, Metrics gateway, Metrics orders) {}

  private final Fleet fleet;
  private final List<Service> stores;
  private final Service orders;
  private final Service gateway;
  private final List<Mark> marks = new ArrayList<>();

  Trial(Fleet fleet, Path serviceConfig) throws IOException {
    this.fleet = fleet;
    String config = "--service-config=" + serviceConfig;
    stores = startStores(fleet, "0", "0", "0");
    String replicas = stores.stream().map(Service::address).collect(joining(","));
    orders = Service.whenReady(fleet.launch("orders", "--port=0", "--store=" + replicas, config));
    gateway =
        Service.whenReady(
            fleet.launch("gateway", "--port=0", "--orders=" + orders.address(), config));
  }

  Result run() throws IOException, InterruptedException {
    try (Load load = new Load(gateway.address())) {
      hold("warm-up", load);
      hold("healthy", load);
      stores.get(0).kill();
      hold("one killed", load);
      stores.get(1).freeze();
      hold("one killed, one frozen", load);
      stores.get(1).kill();
      for (Service store : startStores(fleet, stores.get(0).port(), stores.get(1).port())) {
        awaitTraffic(store);
      }
      mark("both restarting", load);
      Thread.sleep(PHASE.toMillis());
      load.stopSending();
      Thread.sleep(Load.DEADLINE.plus(Phase.SLACK).toMillis());
      Mark last = mark("recovered", load);
      return new Result(
          phases(load.calls()), Phase.openHops(last.gateway) + Phase.openHops(last.orders));
    }
  }

  private static List<Service> startStores(Fleet fleet, String... ports) throws IOException {
    List<Process> starting = new ArrayList<>();
    for (String port : ports) {
      starting.add(fleet.launch("store", "--port=" + port));
    }
    List<Service> ready = new ArrayList<>();
    for (Process process : starting) {
      ready.add(Service.whenReady(process));
    }
    return ready;
  }

  /** Waits out gRPC's reconnection backoff. */
  private static void awaitTraffic(Service store) throws IOException, InterruptedException {
    long start = System.nanoTime();
    while (store.metrics().count("grpc_server_responses_sent_messages_total") == 0) {
      if (System.nanoTime() - start > LONGEST_WAIT.toNanos()) {
        throw new IOException("a restarted store answered no call in " + LONGEST_WAIT);
      }
      Thread.sleep(POLL.toMillis());
    }
  }

  private void hold(String phase, Load load) throws IOException, InterruptedException {
    Thread.sleep(PHASE.toMillis());
    mark(phase, load);
  }

  private Mark mark(String phase, Load load) throws IOException {
    Metrics ofGateway = gateway.metrics();
    Metrics ofOrders = orders.metrics();
    Mark mark = new Mark(phase, System.nanoTime(), load.calls().size(), ofGateway, ofOrders);
    marks.add(mark);
    return mark;
  }

  private List<Phase> phases(List<CompletableFuture<Ending>> calls) {
    List<Phase> phases = new ArrayList<>();
    for (int i = 1; i < marks.size(); i++) {
      Mark from = marks.get(i - 1);
      Mark to = marks.get(i);
      phases.add(
          new Phase(
              to.phase,
              Duration.ofNanos(to.nanoTime - from.nanoTime),
              calls.subList(from.sent, to.sent).stream()
                  .map(call -> call.orTimeout(LONGEST_WAIT.toMillis(), MILLISECONDS).join())
                  .toList(),
              to.gateway.since(from.gateway),
              to.orders.since(from.orders)));
    }
    return phases;
  }
}
