package io.deadlinebudget.deadline;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The library keeps its promises beside interceptors that throw, catch or attach Contexts. */
class OtherInterceptorsTest {
  private static final Context.Key<String> USER = Context.key("user");
  private static final Verdict INNER =
      Verdict.of("secret-store", "jdbc/query", Limit.OVERLOAD, ofMillis(5));

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();

  /** Returns an interceptor that runs each message and the half-close through {@code around}. */
  private static ServerInterceptor aroundCallbacks(BiConsumer<ServerCall<?, ?>, Runnable> around) {
    return new ServerInterceptor() {
      @Override
      public <Q, A> ServerCall.Listener<Q> interceptCall(
          ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        return new SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
          @Override
          public void onMessage(Q message) {
            around.accept(call, () -> super.onMessage(message));
          }

          @Override
          public void onHalfClose() {
            around.accept(call, super::onHalfClose);
          }
        };
      }
    };
  }

  /** Returns an interceptor that serves every call in {@code context}. */
  private static ServerInterceptor within(Context context) {
    return new ServerInterceptor() {
      @Override
      public <Q, A> ServerCall.Listener<Q> interceptCall(
          ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        return Contexts.interceptCall(context, call, headers, next);
      }
    };
  }

  private static void forwardExceptions(ServerCall<?, ?> call, Runnable callback) {
    try {
      callback.run();
    } catch (RuntimeException thrown) {
      call.close(
          Status.fromThrowable(thrown).augmentDescription(thrown.getMessage()),
          Objects.requireNonNullElse(Status.trailersFromThrowable(thrown), new Metadata()));
    }
  }

  @ParameterizedTest
  @EnumSource
  void anEdgeHidesTheVerdictFromAnInterceptorThatForwardsExceptions(Transport transport) {
    Metadata trailers = Backend.metadata(Backend.key("own"), "kept");
    INNER.writeTo(trailers);
    RuntimeException shed =
        Status.UNAVAILABLE.withDescription(INNER.toString()).asRuntimeException(trailers);

    for (Mode mode : Mode.values()) {
      for (RuntimeException thrown :
          List.of(
              shed,
              new IllegalStateException(shed),
              INNER.asException(),
              new IllegalStateException(INNER.toString()))) {
        DeadlineBudgets edge = rig.budgets("gateway").edge(true).mode(mode).build();
        Server server =
            rig.server(
                transport,
                b ->
                    edge.configure(b)
                        .intercept(aroundCallbacks(OtherInterceptorsTest::forwardExceptions)),
                Handlers.answering(
                    request -> {
                      throw thrown;
                    }));

        Reply reply = Reply.get(rig.channel(server), CallOptions.DEFAULT);

        assertThat(reply.code()).isEqualTo(Status.fromThrowable(thrown).getCode());
        assertThat(reply.status().getDescription() + reply.trailers())
            .doesNotContain("secret-store");
        assertThat(reply.trailers().containsKey(Backend.key("own")))
            .isEqualTo(reply.code() == Status.Code.UNAVAILABLE);
      }
    }
  }

  @Test
  void aCappedStreamKeepsNothingForEachMessageThoughEachHasItsOwnContext() {
    DeadlineBudgets budgets =
        rig.virtualBudgets("store")
            .inbound("shop.Store/Upload", HopPolicy.defaults().withCap(ofMillis(100)))
            .build();
    List<WeakReference<Context>> seen = new ArrayList<>();
    List<String> cancelled = new ArrayList<>();
    ServerCallHandler<String, String> handler =
        (call, headers) -> {
          call.request(Integer.MAX_VALUE);
          return new ServerCall.Listener<>() {
            @Override
            public void onMessage(String message) {
              seen.add(new WeakReference<>(Context.current()));
              if (message.equals("starts work")) {
                Context.current()
                    .addListener(ended -> cancelled.add(USER.get(ended)), Runnable::run);
              }
            }
          };
        };
    Server server =
        rig.virtualServer(
            b ->
                budgets
                    .configure(b)
                    .intercept(
                        aroundCallbacks(
                            (call, callback) ->
                                Context.current().withValue(USER, "ada").run(callback))),
            Handlers.service(Methods.UPLOAD, handler));
    Reply reply = Reply.open(rig.virtualChannel(server), Methods.UPLOAD, CallOptions.DEFAULT);
    reply.call.sendMessage("starts work");
    int timers = rig.time.pendingTimers();

    for (int message = 0; message < 1000; message++) {
      reply.call.sendMessage("more");
    }
    System.gc();

    assertThat(rig.time.pendingTimers()).isEqualTo(timers);
    assertThat(seen).hasSize(1001).filteredOn(context -> context.get() != null).hasSizeLessThan(3);
    assertThat(cancelled).isEmpty();
    rig.advance(100);
    assertThat(cancelled).containsExactly("ada");
    assertThat(reply.verdict().limit()).isEqualTo(Limit.CAP);
  }

  @Test
  void aContextThatOutlivesItsCallsKeepsNoneOfThem() {
    DeadlineBudgets budgets = rig.virtualBudgets("store").admission(Admission.adaptive()).build();
    Context.CancellableContext untilShutdown =
        Context.ROOT.withDeadline(rig.within(10_000).getDeadline(), rig.time.scheduler());
    List<WeakReference<Context>> seen = new ArrayList<>();
    Server server =
        rig.virtualServer(
            b -> budgets.configure(b).intercept(within(untilShutdown)),
            Handlers.answering(
                request -> {
                  seen.add(new WeakReference<>(Context.current()));
                  return request;
                }));
    Channel channel = rig.virtualChannel(server);

    for (int call = 0; call < 10; call++) {
      assertThat(Reply.get(channel, CallOptions.DEFAULT).code()).isEqualTo(Status.Code.OK);
    }
    System.gc();

    assertThat(seen).hasSize(10).allMatch(context -> context.get() == null);
  }

  @Test
  void aCallThatAnOuterInterceptorClosesIsReportedAsEndedThoughItsContextNeverEnds() {
    DeadlineBudgets budgets = rig.virtualBudgets("store").build();
    ServerInterceptor denying =
        new ServerInterceptor() {
          @Override
          public <Q, A> ServerCall.Listener<Q> interceptCall(
              ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            ServerCall.Listener<Q> listener = next.startCall(call, headers);
            call.close(Status.PERMISSION_DENIED, new Metadata());
            return listener;
          }
        };
    Server server =
        rig.virtualServer(
            b -> budgets.configure(b).intercept(within(Context.ROOT)).intercept(denying),
            Handlers.service(Methods.UPLOAD, (call, headers) -> new ServerCall.Listener<>() {}));

    Reply reply = Reply.open(rig.virtualChannel(server), Methods.UPLOAD, CallOptions.DEFAULT);

    assertThat(reply.code()).isEqualTo(Status.Code.PERMISSION_DENIED);
    assertThat(rig.heard.ended).hasSize(1);
  }

  @Test
  void aCallWhoseStartThrowsIsReportedAsEndedOnce() {
    ClientInterceptor broken =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
              @Override
              public void start(Listener<A> listener, Metadata headers) {
                throw Status.UNAUTHENTICATED.asRuntimeException();
              }
            };
          }
        };
    DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(store.service()), b -> budgets.configure(b.intercept(broken)));

    assertThatThrownBy(() -> Reply.get(channel, CallOptions.DEFAULT)).hasMessage("UNAUTHENTICATED");

    assertThat(rig.heard.started).hasSize(1);
    assertThat(rig.heard.ended)
        .extracting(end -> end.outcome().code())
        .containsExactly(Status.Code.UNAUTHENTICATED);
  }
}
