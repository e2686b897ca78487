package io.deadlinebudget.metrics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Sends traffic in virtual time, and reads it back through an SDK. */
abstract class MetricsFixture {
  /** Marked as generated code marks its methods. */
  static final MethodDescriptor<String, String> GET =
      Methods.GET.toBuilder().setSampledToLocalTracing(true).build();

  @RegisterExtension final Rig rig = new Rig();

  /** Keeps gauges and their owners, which the listener holds weakly. */
  protected final List<Object> alive = new ArrayList<>();

  /** Returns the same listener throughout a test. */
  protected abstract BudgetListener listener();

  /** Returns a new compact listener on the same SDK. */
  protected abstract BudgetListener compactListener();

  protected abstract List<Point> points();

  /** Returns the SDK's page for Prometheus. */
  protected abstract String scrape() throws IOException;

  DeadlineBudgets.Builder budgets(String name) {
    return rig.virtualBudgets(name).addListener(listener());
  }

  static ServerServiceDefinition get(ServerCalls.UnaryMethod<String, String> handler) {
    return Handlers.service(GET, ServerCalls.asyncUnaryCall(handler));
  }

  /** Answers after as many milliseconds as the request says. */
  ServerServiceDefinition slow() {
    return get(
        (millis, response) -> {
          var unused =
              rig.time
                  .scheduler()
                  .schedule(
                      () -> Handlers.reply(response, "done"),
                      Long.parseLong(millis),
                      TimeUnit.MILLISECONDS);
        });
  }

  /** Returns a plain channel to a server that has {@code budgets}. */
  Channel serve(DeadlineBudgets budgets, ServerServiceDefinition service) {
    return rig.virtualChannel(rig.virtualServer(budgets::configure, service));
  }

  static Reply call(Channel channel, CallOptions options, long workMillis) {
    return Reply.open(channel, GET, options).finish(Long.toString(workMillis));
  }

  /** Returns an instrument's series that have all of the {@code key=value} attributes. */
  List<Point> series(String instrument, String... attributes) {
    return points().stream()
        .filter(point -> point.name().equals("deadline_budget." + instrument))
        .filter(
            point ->
                Arrays.stream(attributes)
                    .map(attribute -> attribute.split("=", 2))
                    .allMatch(pair -> pair[1].equals(point.attributes().get(pair[0]))))
        .toList();
  }

  Point only(String instrument, String... attributes) {
    List<Point> found = series(instrument, attributes);
    assertThat(found)
        .as("%s %s among %s", instrument, List.of(attributes), series(instrument))
        .hasSize(1);
    return found.get(0);
  }

  double value(String instrument, String... attributes) {
    return only(instrument, attributes).value();
  }

  static void assertTimes(Point histogram, int count, double totalMillis) {
    assertThat(histogram.value()).as("count").isEqualTo(count);
    assertThat(histogram.seconds() * 1000).as("milliseconds").isCloseTo(totalMillis, within(1e-3));
  }
}
