package io.deadlinebudget.demo.cli;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.demo.shop.GatewayGrpc;
import io.deadlinebudget.demo.shop.OrdersGrpc;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "config",
    description = "Checks a service config, and shows which policy a method gets and from where.")
final class ConfigCommand implements Callable<Integer> {
  private static final Logger configLogger = Logger.getLogger(ServiceConfig.class.getName());

  @Spec CommandSpec spec = CommandSpec.create();

  @Parameters(index = "0", paramLabel = "FILE", description = "A service config in JSON.")
  Path file = Path.of("");

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "METHOD",
      description = "As pkg.Service/Method. Default: each of the demo's methods.")
  @Nullable String method;

  @Override
  public Integer call() throws IOException {
    if (method != null && !method.matches("[^/\\s]+/[^/\\s]+")) {
      throw new ParameterException(
          spec.commandLine(), "expected METHOD as pkg.Service/Method, but got '" + method + "'");
    }
    // The warnings are part of the output, so they need not be logged too.
    configLogger.setLevel(Level.OFF);
    ServiceConfig config = ServiceConfig.read(file);
    PrintWriter out = spec.commandLine().getOut();
    for (String name : method == null ? demoMethods() : List.of(method)) {
      out.println(name);
      out.println(
          "  " + config.forMethod(name).map(MethodConfig::toString).orElse("no entry applies"));
    }
    config.throttling().ifPresent(throttling -> out.println("retryThrottling: " + throttling));
    config.warnings().forEach(warning -> out.println("warning at " + warning));
    if (config.warnings().isEmpty()) {
      out.println("no warnings");
    }
    return 0;
  }

  private static List<String> demoMethods() {
    return Stream.of(
            GatewayGrpc.getServiceDescriptor(),
            OrdersGrpc.getServiceDescriptor(),
            StoreGrpc.getServiceDescriptor())
        .flatMap(service -> service.getMethods().stream())
        .map(MethodDescriptor::getFullMethodName)
        .toList();
  }
}
