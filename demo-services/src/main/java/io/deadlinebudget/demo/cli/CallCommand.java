package io.deadlinebudget.demo.cli;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.deadlinebudget.demo.host.Replicas;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.grpc.ManagedChannel;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthGrpc;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "call", description = "Asks a gateway for a card, as a stock gRPC client.")
final class CallCommand implements Callable<Integer> {
  @Spec CommandSpec spec = CommandSpec.create();

  @Parameters(arity = "0..1", paramLabel = "ID", description = "The order: 1 to 1000. Default: 1.")
  String id = "1";

  @Option(
      names = "--gateway",
      split = ",",
      paramLabel = "HOST:PORT",
      defaultValue = "localhost:50051",
      description = "Default: ${DEFAULT-VALUE}.")
  List<InetSocketAddress> gateways = List.of();

  @Option(names = "--deadline", paramLabel = "<time>", description = "Default: 300ms.")
  Duration deadline = Duration.ofMillis(300);

  @Override
  public Integer call() throws IOException, SQLException {
    WarmUp.run(Stack.LIBRARY);
    ManagedChannel channel = Replicas.channel("gateway", gateways).build();
    try {
      // Connects first, so that connecting does not come out of the deadline.
      HealthGrpc.newBlockingStub(channel)
          .withDeadlineAfter(10, SECONDS)
          .check(HealthCheckRequest.getDefaultInstance());
      Reply reply = Reply.call(channel, id, deadline);
      spec.commandLine().getOut().println(reply);
      return reply.status().isOk() ? 0 : 1;
    } finally {
      channel.shutdownNow();
    }
  }
}
