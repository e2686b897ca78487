package com.example.released;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.event.Verdict;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The demo's commands, flags and routes, as a script uses them. */
@Tag("demo")
class DemoTest {
  private static final String SERVICE_FLAGS =
      " --host --port --metrics-port --observe-only --stock";

  /** An {@code OrderRequest} in protobuf's encoding: field 1, one byte long, is "7". */
  private static final String ORDER_7 = "\012\0017";

  private final List<Process> started = new ArrayList<>();

  @AfterEach
  void stop() {
    started.forEach(Process::destroyForcibly);
  }

  private Process demo(String arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-jar", System.getProperty("demo.jar")));
    command.addAll(List.of(arguments.split(" ")));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    started.add(process);
    return process;
  }

  /** Starts a service on free ports, and returns the addresses in its "ready" line by name. */
  private Map<String, String> serve(String name, String flags) throws IOException {
    String ready =
        demo(name + " --port 0 " + flags)
            .inputReader()
            .lines()
            .filter(line -> line.startsWith(name + " ready "))
            .findFirst()
            .orElseThrow(() -> new AssertionError(name + " ended before it was ready"));
    return Stream.of(ready.split(" "))
        .map(word -> word.split("="))
        .filter(pair -> pair.length == 2)
        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
  }

  private static String get(String url) throws Exception {
    HttpResponse<String> response =
        HttpClient.newHttpClient()
            .send(
                HttpRequest.newBuilder(URI.create(url)).build(),
                HttpResponse.BodyHandlers.ofString());
    assertThat(response.statusCode()).as(url).isEqualTo(200);
    return response.body();
  }

  @ParameterizedTest
  @CsvSource({
    "scenes, --only",
    "call, --gateway --deadline",
    "config, FILE",
    "store, --jdbc-url --fault dead flaky slow-cache late-payment uneven-payment slow-database hung-database"
        + SERVICE_FLAGS,
    "orders, --store --service-config" + SERVICE_FLAGS,
    "gateway, --orders --service-config --edge --http-port --http-timeout" + SERVICE_FLAGS
  })
  void aCommandKeepsItsFlags(String command, String flags) throws Exception {
    Process help = demo(command + " --help");
    String text = new String(help.getInputStream().readAllBytes(), UTF_8);

    assertThat(help.waitFor()).as(text).isZero();
    assertThat(text.split("[^\\w-]+")).contains(flags.split(" "));
  }

  @Test
  void theServicesKeepTheirRoutes() throws Exception {
    Map<String, String> store = serve("store", "--fault none");
    Map<String, String> orders = serve("orders", "--store " + store.get("grpc"));
    Map<String, String> gateway =
        serve("gateway", "--http-timeout 10s --orders " + orders.get("grpc"));

    assertAnswers(store, "shop.Store/Query", "shop.Store/GetCached", "shop.Store/GetPayment");
    assertAnswers(orders, "shop.Orders/GetOrder");
    assertAnswers(gateway, "shop.Gateway/GetCard");
    assertThat(get(gateway.get("http") + "/orders/7/card")).contains("\"order\"", "\"item\"");
    assertThat(get(gateway.get("metrics")))
        .contains(
            "deadline_budget_hop_duration_seconds_count",
            "grpc_server_processing_duration_seconds_count");
  }

  /** The demo's caps are short, so on a busy machine a method that exists may run out of time. */
  private static void assertAnswers(Map<String, String> service, String... methods) {
    ManagedChannel channel =
        ManagedChannelBuilder.forTarget(service.get("grpc")).usePlaintext().build();
    try {
      for (String method : methods) {
        CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(30, TimeUnit.SECONDS);
        Throwable failure =
            catchThrowable(
                () ->
                    ClientCalls.blockingUnaryCall(channel, Shop.method(method), options, ORDER_7));
        if (failure != null) {
          assertThat(Verdict.from(failure)).as("%s: %s", method, failure).isPresent();
        }
      }
    } finally {
      channel.shutdownNow();
    }
  }
}
