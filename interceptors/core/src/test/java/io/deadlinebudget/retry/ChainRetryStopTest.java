package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Three layers of three attempts over a leaf that is dead. */
class ChainRetryStopTest {
  private static final String POLICY = Configs.forAll(Configs.retryPolicy(3, 1, ""), "");

  /** How a layer makes its calls. */
  enum Layer {
    OURS,
    NO_UPWARD_STOP,
    NO_DOWNWARD_STOP,
    NO_STOP,
    OURS_WITH_NO_POLICY,
    STOCK,
    STOCK_WITH_NO_POLICY
  }

  @RegisterExtension final Rig rig = new Rig();
  final Backend leaf = new Backend();
  BiConsumer<StatusRuntimeException, StreamObserver<String>> onFailure =
      (e, response) -> response.onError(e);

  @BeforeEach
  void killTheLeaf() {
    leaf.script = call -> call.fail(Status.UNAVAILABLE.withDescription("db down"));
  }

  private Reply request(Transport transport, Layer... fromTheTop) {
    Server below = rig.server(transport, b -> {}, leaf.service());
    for (int i = fromTheTop.length - 1; ; i--) {
      Layer layer = fromTheTop[i];
      DeadlineBudgets budgets =
          rig.budgets("layer" + i)
              .retryBudget(RetryBudget.unlimited())
              .upwardRetryStop(layer != Layer.NO_UPWARD_STOP && layer != Layer.NO_STOP)
              .downwardRetryStop(layer != Layer.NO_DOWNWARD_STOP && layer != Layer.NO_STOP)
              .build();
      Channel channel =
          rig.channel(
              below,
              builder -> {
                switch (layer) {
                  case STOCK -> builder.defaultServiceConfig(Configs.stock(POLICY));
                  case STOCK_WITH_NO_POLICY -> {}
                  case OURS_WITH_NO_POLICY -> budgets.configure(builder);
                  default -> budgets.configure(builder, ServiceConfig.parse(POLICY));
                }
              });
      if (i == 0) {
        Reply reply = Reply.get(channel, CallOptions.DEFAULT);
        reply.status();
        return reply;
      }
      boolean stock = layer == Layer.STOCK || layer == Layer.STOCK_WITH_NO_POLICY;
      below = rig.server(transport, stock ? b -> {} : budgets::configure, relayTo(channel));
    }
  }

  private ServerServiceDefinition relayTo(Channel channel) {
    return Handlers.get(
        (request, response) -> {
          try {
            Handlers.reply(
                response,
                ClientCalls.blockingUnaryCall(channel, Methods.GET, CallOptions.DEFAULT, request));
          } catch (StatusRuntimeException e) {
            onFailure.accept(e, response);
          }
        });
  }

  @ParameterizedTest(name = "{0} over {1} over {2}: {3} leaf calls")
  @CsvSource({
    "STOCK, STOCK, STOCK, 27",
    "OURS, OURS, OURS, 3",
    "STOCK, STOCK, OURS, 3",
    "OURS, STOCK_WITH_NO_POLICY, OURS, 3",
    "OURS, OURS_WITH_NO_POLICY, OURS_WITH_NO_POLICY, 3",
    "NO_DOWNWARD_STOP, NO_DOWNWARD_STOP, NO_DOWNWARD_STOP, 3",
    "NO_UPWARD_STOP, NO_UPWARD_STOP, NO_UPWARD_STOP, 7",
    "STOCK, NO_UPWARD_STOP, NO_UPWARD_STOP, 7",
    "NO_STOP, NO_STOP, NO_STOP, 27"
  })
  void oneHopRetries(Layer top, Layer middle, Layer bottom, int leafCalls) {
    for (Transport transport : Transport.values()) {
      leaf.calls.clear();

      Reply reply = request(transport, top, middle, bottom);

      assertThat(reply.status().getDescription()).isEqualTo("db down");
      assertThat(leaf.calls).hasSize(leafCalls);
    }
  }

  @Test
  void aHopWithNoPolicyCarriesTheDownwardStopOn() {
    request(Transport.NETTY, Layer.STOCK, Layer.OURS_WITH_NO_POLICY, Layer.NO_UPWARD_STOP);

    assertThat(leaf.calls).hasSize(3 + 1 + 1);
  }

  static Stream<Function<StatusRuntimeException, Status>> rewordings() {
    return Stream.of(
        StatusRuntimeException::getStatus,
        e -> Status.UNAVAILABLE.withDescription("store failed").withCause(new Exception(e)),
        e -> Status.UNAVAILABLE.withDescription("store failed: " + e.getMessage()));
  }

  @ParameterizedTest
  @MethodSource("rewordings")
  void aFailureThatIsRewordedStillStopsTheCallers(Function<StatusRuntimeException, Status> reword) {
    onFailure = (e, response) -> response.onError(reword.apply(e).asException());

    Reply reply = request(Transport.NETTY, Layer.STOCK, Layer.OURS, Layer.OURS);

    assertThat(leaf.calls).hasSize(3);
    assertThat(reply.trailers().getAll(Backend.PUSHBACK)).containsExactly("-1");
  }

  @ParameterizedTest
  @EnumSource
  void aFailedOptionalCallDoesNotBlockTheRetryOfAnUnrelatedError(Transport transport) {
    leaf.script = call -> call.fail(Status.UNAVAILABLE);
    onFailure = (optional, response) -> response.onError(Status.UNAVAILABLE.asException());

    request(transport, Layer.OURS, Layer.OURS);

    assertThat(rig.heard.ended(Hop.Kind.INBOUND)).hasSize(3);
  }

  @Test
  void aDownstreamsPositivePushbackDoesNotLeakUpward() {
    leaf.script = call -> call.fail(Status.RESOURCE_EXHAUSTED, "5000");
    onFailure = (e, response) -> response.onError(new RuntimeException(e));

    Reply reply = request(Transport.NETTY, Layer.STOCK_WITH_NO_POLICY, Layer.OURS_WITH_NO_POLICY);

    assertThat(reply.code()).isEqualTo(Code.RESOURCE_EXHAUSTED);
    assertThat(reply.trailers().get(Backend.PUSHBACK)).isNull();
  }

  @Test
  void aHandlersOwnPushbackIsKept() {
    onFailure =
        (e, response) ->
            response.onError(e.getStatus().asException(Backend.metadata(Backend.PUSHBACK, "250")));

    Reply reply = request(Transport.NETTY, Layer.STOCK_WITH_NO_POLICY, Layer.OURS);

    assertThat(reply.trailers().getAll(Backend.PUSHBACK)).containsExactly("250");
  }

  @Test
  void aRetryThatCannotFinishDoesNotStopTheCallers() {
    leaf.script = call -> call.fail(Status.UNAVAILABLE, "60000");

    Reply reply = request(Transport.NETTY, Layer.STOCK_WITH_NO_POLICY, Layer.OURS);

    assertThat(rig.heard.reasons()).containsExactly(Reason.CANNOT_FINISH);
    assertThat(reply.trailers().get(Backend.PUSHBACK)).isNull();
  }

  /** Makes a handler's calls, all to the dead leaf, and answers with the failure of one of them. */
  private Metadata trailersAfter(List<Boolean> withPolicy, int forwarded) {
    DeadlineBudgets budgets = rig.budgets("orders").retryBudget(RetryBudget.unlimited()).build();
    Server dead = rig.server(Transport.IN_PROCESS, b -> {}, leaf.service());
    Channel retrying = rig.channel(dead, b -> budgets.configure(b, ServiceConfig.parse(POLICY)));
    Channel once = rig.channel(dead, budgets::configure);
    ServerServiceDefinition handler =
        Handlers.get(
            (request, response) -> {
              List<Status> failures =
                  withPolicy.stream()
                      .map(
                          policy ->
                              Reply.get(policy ? retrying : once, CallOptions.DEFAULT).status())
                      .toList();
              response.onError(failures.get(forwarded).asException());
            });
    Server server = rig.server(Transport.IN_PROCESS, budgets::configure, handler);
    return Reply.get(rig.channel(server), CallOptions.DEFAULT).trailers();
  }

  @Test
  void theFirstOfManyFailuresStillStopsTheCallers() {
    List<Boolean> calls = new ArrayList<>(Collections.nCopies(40, false));
    calls.set(0, true);

    assertThat(trailersAfter(calls, 0).get(Backend.PUSHBACK)).isEqualTo("-1");
  }

  @Test
  void aFailureThatOnlyReadsLikeOneThatGaveUpDoesNotStopTheCallers() {
    assertThat(trailersAfter(List.of(true, false, true), 1).get(Backend.PUSHBACK)).isNull();
  }
}
