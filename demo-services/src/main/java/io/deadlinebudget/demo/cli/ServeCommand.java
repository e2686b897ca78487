package io.deadlinebudget.demo.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.host.ConfigFile;
import io.deadlinebudget.demo.host.Host;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.micrometer.MicrometerListener;
import io.micrometer.core.instrument.binder.grpc.MetricCollectingServerInterceptor;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Runs one service until the process is told to stop, or this thread is interrupted. */
abstract class ServeCommand implements Callable<Integer> {
  private static final Duration HANG = Duration.ofMinutes(1);

  @Spec CommandSpec spec = CommandSpec.create();

  @Option(names = "--host", description = "The address to listen on. Default: loopback.")
  InetAddress host = InetAddress.getLoopbackAddress();

  @Option(
      names = "--port",
      converter = Values.Port.class,
      description = "The gRPC port; 0 picks a free one. Default: ${DEFAULT-VALUE}.")
  int port;

  @Option(
      names = "--metrics-port",
      paramLabel = "<port>",
      converter = Values.Port.class,
      description = "The port of Prometheus' /metrics. Default: a free one.")
  int metricsPort;

  @Option(
      names = "--policy",
      paramLabel = "FILE",
      description = "A policy file to follow while running. Default: the demo's own.")
  @Nullable Path policy;

  @ArgGroup StackFlags flags = new StackFlags();

  ServeCommand(int defaultPort) {
    port = defaultPort;
  }

  /** Starts the service, and returns its addresses as {@code name=address} words. */
  abstract String start(Host service) throws IOException, SQLException;

  @Override
  public Integer call() throws IOException, SQLException {
    if (flags.stock && policy != null) {
      throw new IllegalArgumentException("--policy needs the library, so leave out --stock");
    }
    PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    try (Host service =
        new Host(
            flags.stack(),
            new InetSocketAddress(host, port),
            List.of(MicrometerListener.create(registry)),
            List.of(new MetricCollectingServerInterceptor(registry)))) {
      PrometheusMeterRegistry unread = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
      WarmUp.run(flags.stack(), MicrometerListener.create(unread));
      InetSocketAddress metrics =
          service.metrics(metricsPort, exchange -> scrape(registry, exchange));
      if (policy != null) {
        service.followPolicy(policy);
      }
      String addresses = start(service);
      Runtime.getRuntime().addShutdownHook(new Thread(service::close));
      spec.commandLine()
          .getOut()
          .printf(
              "%s ready %s metrics=http://%s/metrics%n",
              spec.name(), addresses, Values.format(metrics));
      new CountDownLatch(1).await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return 0;
  }

  private static void scrape(PrometheusMeterRegistry registry, HttpExchange exchange)
      throws IOException {
    try (exchange) {
      byte[] body = registry.scrape().getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  static final class StackFlags {
    @Option(names = "--stock", description = "Runs on gRPC alone, with its own retries.")
    boolean stock;

    @Option(names = "--observe-only", description = "Reports decisions, and carries none out.")
    boolean observeOnly;

    Stack stack() {
      return stock ? Stack.STOCK : observeOnly ? Stack.OBSERVE_ONLY : Stack.LIBRARY;
    }
  }

  static final class ConfigFlag {
    @Option(
        names = "--service-config",
        paramLabel = "FILE",
        description = "The service config of the downstream channel. Default: the demo's own.")
    @Nullable ConfigFile file;

    ConfigFile orBundled() throws IOException {
      return file == null ? ConfigFile.bundled() : file;
    }
  }

  @Command(name = "gateway", description = "Runs the gateway, on gRPC and on HTTP.")
  static final class Gateway extends ServeCommand {
    @Option(
        names = "--orders",
        split = ",",
        paramLabel = "HOST:PORT",
        defaultValue = "localhost:50052",
        description = "The replicas of orders, taken in turn. Default: ${DEFAULT-VALUE}.")
    List<InetSocketAddress> orders = List.of();

    @Option(names = "--edge", description = "Hides verdicts from gRPC callers.")
    boolean edge;

    @Option(
        names = "--http-port",
        paramLabel = "<port>",
        converter = Values.Port.class,
        description = "The port of GET /orders/{id}/card. Default: a free one. Not with --stock.")
    int httpPort;

    @Option(
        names = "--http-timeout",
        paramLabel = "<time>",
        description = "The budget of an HTTP request. Default: 300ms.")
    Duration httpTimeout = Duration.ofMillis(300);

    @Mixin ConfigFlag config = new ConfigFlag();

    Gateway() {
      super(50051);
    }

    @Override
    String start(Host service) throws IOException {
      if (flags.stock && httpPort != 0) {
        throw new IllegalArgumentException("--http-port needs the library, so leave out --stock");
      }
      String grpc = "grpc=" + Values.format(service.gateway(orders, config.orBundled(), edge));
      return flags.stock
          ? grpc
          : grpc + " http=http://" + Values.format(service.cardRoute(httpPort, httpTimeout));
    }
  }

  @Command(name = "orders", description = "Runs the orders service.")
  static final class Orders extends ServeCommand {
    @Option(
        names = "--store",
        split = ",",
        paramLabel = "HOST:PORT",
        defaultValue = "localhost:50053",
        description = "The replicas of the store, taken in turn. Default: ${DEFAULT-VALUE}.")
    List<InetSocketAddress> stores = List.of();

    @Mixin ConfigFlag config = new ConfigFlag();

    Orders() {
      super(50052);
    }

    @Override
    String start(Host service) throws IOException {
      return "grpc=" + Values.format(service.orders(stores, config.orBundled()));
    }
  }

  @Command(name = "store", description = "Runs the store.")
  static final class Store extends ServeCommand {
    @Option(
        names = "--jdbc-url",
        paramLabel = "URL",
        description = "A PostgreSQL database, which gets two demo_ tables. Default: H2 in memory.")
    String jdbcUrl = Database.inMemory();

    @Option(names = "--fault", description = "One of ${COMPLETION-CANDIDATES}.")
    StoreFault fault = StoreFault.NONE;

    Store() {
      super(50053);
    }

    @Override
    String start(Host service) throws IOException, SQLException {
      Faults faults = new Faults(HANG);
      faults.inject(fault);
      return "grpc=" + Values.format(service.store(jdbcUrl, faults));
    }
  }
}
