package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A caller, a middle service with a blocking handler, and a store that refuses every call. */
class VerdictChainTest {
  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  private Reply through(
      Transport transport,
      DeadlineBudgets.Builder settings,
      BiConsumer<StatusRuntimeException, StreamObserver<String>> onFailure) {
    DeadlineBudgets strict =
        rig.budgets("store")
            .inbound(HopPolicy.defaults().withMinimum(Duration.ofMinutes(10)))
            .build();
    DeadlineBudgets middle = settings.build();
    Channel toStore =
        rig.channel(rig.server(transport, strict::configure, store.service()), middle::configure);
    ServerServiceDefinition handler =
        Handlers.get(
            (request, response) -> {
              try {
                Handlers.reply(
                    response,
                    ClientCalls.blockingUnaryCall(toStore, Methods.GET, CallOptions.DEFAULT, ""));
              } catch (StatusRuntimeException e) {
                onFailure.accept(e, response);
              }
            });
    Server server = rig.server(transport, middle::configure, handler);
    Channel top = rig.channel(server, rig.budgets("caller").build()::configure);
    return Reply.get(top, CallOptions.DEFAULT);
  }

  enum Style {
    FORWARDS,
    THROWS,
    THROWS_WRAPPED,
    KEEPS_THE_STATUS_ONLY,
    MAKES_ITS_OWN;

    void fail(StatusRuntimeException e, StreamObserver<String> response) {
      switch (this) {
        case FORWARDS -> response.onError(e);
        case THROWS -> throw e;
        case THROWS_WRAPPED -> throw new IllegalStateException(new ExecutionException(e));
        case KEEPS_THE_STATUS_ONLY -> response.onError(e.getStatus().asException());
        case MAKES_ITS_OWN ->
            response.onError(Status.DEADLINE_EXCEEDED.withDescription("too\nslow").asException());
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void theDeepestVerdictReachesTheTopHoweverTheHandlerFails(Style style) {
    for (Transport transport : Transport.values()) {
      Reply reply = through(transport, rig.budgets("orders"), style::fail);

      assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
      assertThat(reply.verdict().service()).isEqualTo("store");
      assertThat(reply.verdict().limit()).isEqualTo(Limit.MINIMUM);
      assertThat(reply.status().getDescription())
          .startsWith(reply.verdict().toString())
          .containsOnlyOnce("verdict:")
          .hasLineCount(1);
    }
  }

  @ParameterizedTest
  @EnumSource
  void anEdgeShowsNoInternalNames(Style style) {
    Reply reply = through(Transport.NETTY, rig.budgets("gateway").edge(true), style::fail);

    assertThat(reply.code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    assertThat(reply.verdict().service()).isEqualTo("caller");
    assertThat(reply.status().getDescription()).doesNotContain("=store", "=gateway");
    assertThat(rig.heard.ended(Hop.Kind.INBOUND))
        .extracting(end -> end.outcome().verdict().orElseThrow().service())
        .containsExactly("store", "store");
  }

  @Test
  void anEdgeHidesAVerdictThatIsQuotedUnderAnotherCode() {
    Reply reply =
        through(
            Transport.NETTY,
            rig.budgets("gateway").edge(true),
            (e, response) ->
                response.onError(
                    Status.INTERNAL.withDescription(e.getMessage()).asException(e.getTrailers())));

    assertThat(reply.code()).isEqualTo(Code.INTERNAL);
    assertThat(reply.status().getDescription() + reply.trailers()).doesNotContain("store");
  }

  @ParameterizedTest
  @EnumSource
  void otherExceptionsEscapeAsInPlainGrpc(Transport transport) {
    Reply reply =
        through(
            transport,
            rig.budgets("orders"),
            (e, response) -> {
              throw Status.NOT_FOUND.withDescription("thrown on purpose").asRuntimeException();
            });

    assertThat(reply.code()).isEqualTo(Code.UNKNOWN);
  }

  @Test
  void aFallbackAfterAHungDependencyReachesTheCallerInTime() {
    DeadlineBudgets orders =
        rig.virtualBudgets("orders").reserve(Reserve.fixed(ofMillis(100))).build();
    Channel toStore = rig.virtualChannel(rig.virtualServer(store.service()), orders::configure);
    Backend handler = new Backend();
    AtomicReference<Reply> dependency = new AtomicReference<>();
    handler.script = served -> dependency.set(Reply.get(toStore, CallOptions.DEFAULT));
    Server server = rig.virtualServer(orders::configure, handler.service());

    Reply reply = Reply.get(rig.virtualChannel(server), rig.within(1000));
    rig.advance(899);
    assertThat(dependency.get().isClosed()).isFalse();
    rig.advance(1);
    assertThat(dependency.get().code()).isEqualTo(Code.DEADLINE_EXCEEDED);
    rig.advance(99);
    handler.call(1).succeed();

    assertThat(reply.code()).isEqualTo(Code.OK);
  }

  @Test
  void aStockServersOwnDeadlineExceededIsNotBlamedOnALimitThatHasNotRunOut() {
    store.script = served -> served.fail(Status.DEADLINE_EXCEEDED.withDescription("db timeout"));
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()), rig.virtualBudgets("orders").build()::configure);

    Reply reply = Reply.get(channel, rig.within(1000));

    assertThat(reply.verdict().stage()).isEqualTo(Verdict.Stage.REPORTED);
    assertThat(reply.status().getDescription()).endsWith("; db timeout");
  }
}
