package io.deadlinebudget.deadline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.InternalMetadata;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.sql.SQLTimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A handler's own codes, trailers and details, on Netty and beside exception mappers. */
class OwnErrorsTest {
  private static final Metadata.Key<byte[]> DETAILS =
      Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER);
  private static final Metadata.Key<String> REASON = Backend.key("reason");

  @RegisterExtension final Rig rig = new Rig();
  final AtomicInteger runs = new AtomicInteger();
  DeadlineBudgets.Builder settings = rig.budgets("store");

  enum Mapper {
    INSIDE,
    OUTSIDE
  }

  /** Returns an error whose details and trailer repeat its text, as real ones do. */
  private static StatusRuntimeException rich(Code code, String text, Throwable cause) {
    Metadata trailers = Backend.metadata(REASON, text);
    trailers.put(DETAILS, text.getBytes(UTF_8));
    return code.toStatus().withDescription(text).withCause(cause).asRuntimeException(trailers);
  }

  /** Returns what a data access layer throws for a query that the budget has cut. */
  private static RuntimeException cutQuery() {
    try (Budget.Scope query = Budget.current().cap("jdbc/query", ofMillis(1))) {
      while (!query.isOver()) {
        Thread.onSpinWait();
      }
      throw query.failure();
    } catch (StatusRuntimeException e) {
      return new IllegalStateException(e.getMessage(), new SQLTimeoutException(e));
    }
  }

  private Server serve(
      Mapper place,
      Function<RuntimeException, Throwable> mapping,
      Supplier<RuntimeException> failure) {
    ServerInterceptor mapper =
        Handlers.aroundHalfClose(
            (call, halfClose) -> {
              try {
                halfClose.run();
              } catch (RuntimeException thrown) {
                Throwable mapped = mapping.apply(thrown);
                Metadata trailers = Status.trailersFromThrowable(mapped);
                call.close(
                    Status.fromThrowable(mapped), trailers == null ? new Metadata() : trailers);
              }
            });
    DeadlineBudgets budgets = settings.build();
    return rig.server(
        Transport.NETTY,
        b -> {
          if (place == Mapper.INSIDE) {
            budgets.configure(b.intercept(mapper));
          } else {
            budgets.configure(b).intercept(mapper);
          }
        },
        Handlers.answering(
            request -> {
              runs.incrementAndGet();
              throw failure.get();
            }));
  }

  /** Calls with the library, and with up to three attempts for UNAVAILABLE. */
  private Reply call(Server server) {
    DeadlineBudgets caller = rig.budgets("caller").build();
    return Reply.get(
        rig.channel(server, b -> caller.configure(b, Configs.retrying(3, 1))), CallOptions.DEFAULT);
  }

  private static void assertIsRich(Reply reply, Code code, String text) {
    assertThat(reply.code()).isEqualTo(code);
    assertThat(reply.status().getDescription()).isEqualTo(text);
    assertThat(reply.trailers().get(DETAILS)).asString(UTF_8).isEqualTo(text);
  }

  @ParameterizedTest
  @EnumSource
  void aHandlersOwnErrorKeepsItsCodeTrailersAndDetails(Mapper place) {
    for (Code code : new Code[] {Code.DEADLINE_EXCEEDED, Code.NOT_FOUND}) {
      Reply reply = call(serve(place, e -> e, () -> rich(code, "too slow", null)));

      assertIsRich(reply, code, "too slow");
      assertThat(reply.trailers().get(REASON)).isEqualTo("too slow");
      assertThat(Verdict.from(reply.trailers()).isPresent()).isEqualTo(code != Code.NOT_FOUND);
    }
  }

  @ParameterizedTest
  @EnumSource
  void detailsAgreeWithTheDescriptionAfterAFurtherHop(Mapper place) {
    Server store = serve(place, e -> e, () -> rich(Code.DEADLINE_EXCEEDED, "too slow", cutQuery()));
    settings = rig.budgets("orders");
    Channel next = rig.channel(store, settings.build()::configure);
    Server orders =
        serve(
            place,
            e -> e,
            () ->
                new IllegalStateException(
                    ClientCalls.blockingUnaryCall(next, Methods.GET, CallOptions.DEFAULT, "")));

    Reply reply = call(orders);

    assertIsRich(reply, Code.DEADLINE_EXCEEDED, "too slow");
    assertThat(reply.verdict().method()).isEqualTo("jdbc/query");
  }

  @ParameterizedTest
  @EnumSource
  void aHandlersOwnCodeForATimeoutKeepsTheVerdictAndIsNotRetried(Mapper place) {
    Reply reply = call(serve(place, e -> e, () -> rich(Code.UNAVAILABLE, "no data", cutQuery())));

    assertIsRich(reply, Code.UNAVAILABLE, "no data");
    assertThat(reply.verdict().method()).isEqualTo("jdbc/query");
    assertThat(runs).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void aTimeoutThatAMapperWouldMakeUnavailableKeepsTheVerdictAndIsNotRetried(Mapper place) {
    Reply reply =
        call(serve(place, e -> rich(Code.UNAVAILABLE, "no data", e), OwnErrorsTest::cutQuery));

    // An outer mapper could not send the verdict, so a bare timeout is answered before it.
    assertThat(reply.code())
        .isEqualTo(place == Mapper.INSIDE ? Code.UNAVAILABLE : Code.DEADLINE_EXCEEDED);
    assertThat(reply.verdict().method()).isEqualTo("jdbc/query");
    assertThat(runs).hasValue(1);
  }

  @Test
  void aMapperThatKeepsOnlyTheMessageKeepsTheVerdict() {
    Reply reply =
        call(
            serve(
                Mapper.INSIDE,
                e -> rich(Code.UNAVAILABLE, e.getMessage(), null),
                OwnErrorsTest::cutQuery));

    assertThat(reply.verdict().method()).isEqualTo("jdbc/query");
    assertThat(runs).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void anUnrelatedFailureAfterATimeoutHasNoVerdictAndIsRetried(Mapper place) {
    Supplier<RuntimeException> unrelated =
        () -> {
          var unused = cutQuery();
          return new IllegalStateException("the replica is read-only");
        };

    Reply reply = call(serve(place, e -> rich(Code.UNAVAILABLE, "no data", e), unrelated));

    assertThat(Verdict.from(reply.trailers())).isEmpty();
    assertThat(reply.trailers().get(REASON)).isEqualTo("no data");
    assertThat(runs).hasValue(3);
  }

  @Test
  void anEdgeForwardsTrailersWhoseNamesHaveNoKey() {
    settings.edge(true);
    Metadata odd = InternalMetadata.newMetadata("-bin".getBytes(UTF_8), new byte[] {1});

    Reply reply =
        call(serve(Mapper.INSIDE, e -> e, () -> Status.NOT_FOUND.asRuntimeException(odd)));

    assertThat(reply.code()).isEqualTo(Code.NOT_FOUND);
  }

  @Test
  void aHandlerThatAsksForARetryGetsIt() {
    Function<RuntimeException, Throwable> asking =
        e -> Status.UNAVAILABLE.withCause(e).asException(Backend.metadata(Backend.PUSHBACK, "1"));

    Reply reply = call(serve(Mapper.INSIDE, asking, OwnErrorsTest::cutQuery));

    assertThat(reply.verdict().method()).isEqualTo("jdbc/query");
    assertThat(runs).hasValue(3);
  }

  @ParameterizedTest
  @EnumSource
  void anEdgeKeepsOwnDetailsButNoneThatQuoteAVerdict(Mapper place) {
    settings.edge(true);
    Supplier<RuntimeException> quoting = () -> rich(Code.ABORTED, cutQuery().getMessage(), null);

    Reply own = call(serve(place, e -> e, () -> rich(Code.UNAVAILABLE, "no data", cutQuery())));
    Reply quoted = call(serve(place, e -> e, quoting));

    assertIsRich(own, Code.UNAVAILABLE, "no data");
    assertThat(own.trailers().containsKey(Verdict.TRAILER)).isFalse();
    assertThat(quoted.code()).isEqualTo(Code.ABORTED);
    assertThat(quoted.trailers().containsKey(DETAILS)).isFalse();
    assertThat(quoted.status() + " " + quoted.trailers()).doesNotContain("jdbc");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailureWhoseCausesFormACycleIsAnsweredAsInPlainGrpc(boolean edge) {
    RuntimeException cyclic = new IllegalStateException("thrown by the test's handler");
    cyclic.initCause(new IllegalStateException(cyclic));
    Server server =
        rig.server(
            Transport.NETTY,
            settings.edge(edge).build()::configure,
            Handlers.get(
                (request, reply) -> {
                  if (request.equals("throw")) {
                    throw cyclic;
                  }
                  reply.onError(Code.valueOf(request).toStatus().withCause(cyclic).asException());
                }));
    Channel channel = rig.channel(server);

    assertThat(Stream.of("throw", "INTERNAL", "DEADLINE_EXCEEDED"))
        .map(
            request -> Reply.open(channel, Methods.GET, CallOptions.DEFAULT).finish(request).code())
        .containsExactly(Code.UNKNOWN, Code.INTERNAL, Code.DEADLINE_EXCEEDED);
    assertThat(rig.heard.ended)
        .extracting(end -> end.outcome().code())
        .containsExactly(Code.UNKNOWN, Code.INTERNAL, Code.DEADLINE_EXCEEDED);
    assertThat(Verdict.from(cyclic)).isEmpty();
  }
}
