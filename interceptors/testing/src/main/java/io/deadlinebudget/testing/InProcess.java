package io.deadlinebudget.testing;

import io.deadlinebudget.virtualtime.VirtualTime;
import io.grpc.BindableService;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerServiceDefinition;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A chain's servers and channels, on its threads and its clock. Thread-safe. */
final class InProcess {
  private static final boolean HAS_GRPC_KOTLIN =
      InProcess.class.getClassLoader().getResource("io/grpc/kotlin/ServerCalls.class") != null;

  private final String prefix = InProcessServerBuilder.generateName() + "-";
  private final List<Server> servers = new CopyOnWriteArrayList<>();
  private final List<ManagedChannel> channels = new CopyOnWriteArrayList<>();
  private final Driver driver;
  private final ClockGuard guard;

  InProcess(Driver driver, ClockGuard guard) {
    this.driver = driver;
    this.guard = guard;
  }

  ServerServiceDefinition bind(BindableService service) {
    return HAS_GRPC_KOTLIN
        ? CoroutineHandlers.bind(service, driver.executor())
        : service.bindService();
  }

  Server start(String name, Consumer<ServerBuilder<?>> setup) {
    InProcessServerBuilder builder =
        InProcessServerBuilder.forName(prefix + name)
            .executor(driver.executor())
            .deadlineTicker(driver.time().ticker())
            // As on a network, the caller's timer ends a call. The server's never runs: its copy of
            // the deadline is rounded down, so it would come first and answer CANCELLED.
            .scheduledExecutorService(new VirtualTime().scheduler());
    setup.accept(builder);
    try {
      Server server = builder.build().start();
      servers.add(server);
      return server;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  ManagedChannel open(String name, Consumer<ManagedChannelBuilder<?>> setup) {
    InProcessChannelBuilder builder =
        InProcessChannelBuilder.forName(prefix + name)
            .overrideAuthority(name)
            .executor(driver.executor())
            .offloadExecutor(driver.executor())
            .scheduledExecutorService(driver.time().scheduler())
            // This long a timeout means none. Its timer would hide that a chain is stuck.
            .idleTimeout(30, TimeUnit.DAYS);
    setup.accept(builder);
    ManagedChannel channel = builder.intercept(guard).build();
    channels.add(channel);
    return channel;
  }

  /** Ends the backoff of channels whose server has come, and lets them connect. */
  void reconnect(List<ManagedChannel> waiting) {
    waiting.forEach(ManagedChannel::resetConnectBackoff);
    if (!waiting.isEmpty() && driver.ownsCurrentThread()) {
      driver.sleep(Duration.ZERO, new CountDownLatch(1));
    }
  }

  void shutDown() {
    channels.forEach(ManagedChannel::shutdownNow);
    servers.forEach(Server::shutdownNow);
  }
}
