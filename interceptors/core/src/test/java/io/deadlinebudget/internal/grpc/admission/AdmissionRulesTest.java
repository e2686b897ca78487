package io.deadlinebudget.internal.grpc.admission;

import static io.deadlinebudget.fixture.Methods.CHAT;
import static io.deadlinebudget.fixture.Methods.GET;
import static io.deadlinebudget.fixture.Methods.LIST;
import static io.deadlinebudget.fixture.Methods.PUT;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status.Code;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which calls each setting applies to, on a real server in virtual time. */
class AdmissionRulesTest {
  @RegisterExtension final Rig rig = new Rig();

  private final Queue<StreamObserver<String>> started = new ConcurrentLinkedQueue<>();
  private ServerInterceptor outer;
  private Channel channel;
  private int halfCloses;

  @Test
  void anExemptMethodNeedsNoPermit() {
    serve(shop(Admission.concurrency(1)).admission(PUT.getFullMethodName(), Admission.none()));

    Stream.of(GET, GET, PUT, PUT).forEach(this::send);

    assertThat(started).hasSize(3);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_QUEUE)).isOne();
  }

  @Test
  void aCallerIsNamedOnlyForACallThatMeetsALimit() {
    List<String> named = new ArrayList<>();
    serve(
        shop(Admission.adaptive())
            .admission(PUT.getFullMethodName(), Admission.concurrency(1))
            .caller(
                (call, headers) -> {
                  named.add(call.getMethodDescriptor().getFullMethodName());
                  return Optional.of("orders");
                }));

    Stream.of(GET, PUT).forEach(this::send);

    assertThat(named).containsExactly(PUT.getFullMethodName());
  }

  @Test
  void aMethodWithItsOwnLimitHasItsOwnPermitsAndGauges() {
    serve(
        shop(Admission.concurrency(1))
            .admission(PUT.getFullMethodName(), Admission.concurrency(2)));

    Stream.of(GET, GET, PUT, PUT, PUT).forEach(this::send);

    assertThat(rig.heard.gauges)
        .filteredOn(gauge -> gauge.kind() == Gauge.Kind.ADMISSION_RUNNING)
        .extracting(gauge -> gauge.target().orElse("") + "=" + gauge.value())
        .containsExactlyInAnyOrder("=1.0", "shop.Store/Put=2.0");
  }

  @Test
  void theMethodsOfAServiceShareItsLimitThoughNoneIsSetForAll() {
    serve(rig.virtualBudgets("shop").admission("shop.Store", Admission.concurrency(2)));

    Stream.of(GET, PUT, GET, PUT).forEach(this::send);

    assertThat(started).hasSize(2);
  }

  @Test
  void streamsTakeTheirTurnWithUnaryCallsOnRequest() {
    serve(shop(Admission.concurrency(1).withStreams(true)));

    List<Reply> calls = Stream.of(LIST, CHAT, GET, LIST).map(this::send).toList();

    for (Reply call : calls) {
      assertThat(started).hasSize(1);
      answer();
      assertThat(call.isClosed()).isTrue();
      assertThat(call.code()).isEqualTo(Code.OK);
    }
    assertThat(calls.get(1).messages).containsExactly("request", "answer");
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
  }

  @Test
  void aStreamThatIsCancelledWhileItWaitsIsNeverStarted() {
    serve(shop(Admission.concurrency(1).withStreams(true)));
    send(GET);

    send(CHAT).call.cancel("gave up", null);
    answer();

    assertThat(started).isEmpty();
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
  }

  @Test
  void aPermitCanBeHeldUntilWorkThatOutlivesItsCallerEnds() {
    serve(shop(Admission.concurrency(4).withHoldAfterCancel(ofSeconds(5))));

    for (int i = 0; i < 150; i++) {
      Reply.get(channel, rig.within(100));
      rig.advance(10);
    }
    assertThat(started).hasSize(4);

    answer();
    assertThat(started).as("one has ended, and a waiter has taken its place").hasSize(4);
    rig.advance(5200);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).as("after the longest hold").isZero();
  }

  @Test
  void aShedCallsVerdictNamesItsPriority() {
    serve(
        shop(Admission.concurrency(1).withQueueBound(1))
            .inbound(PUT.getFullMethodName(), HopPolicy.defaults().withPriority(Priority.LOW)));
    send(GET);
    Reply low = send(PUT);

    Reply normal = send(GET);

    assertThat(low.verdict().limit()).isEqualTo(Limit.OVERLOAD);
    assertThat(low.verdict().priority()).contains(Priority.LOW);
    assertThat(normal.isClosed()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void observingReportsTheSurplusOfTheLowestPriorityAndShedsNothing(boolean fixed) {
    serve(
        shop(fixed ? Admission.concurrency(1) : Admission.adaptive())
            .mode(Mode.OBSERVE)
            .inbound(HopPolicy.defaults().withCap(ofMillis(300))));
    List<Reply> calls = new ArrayList<>();

    // One worker ends a call each 10 ms. First it keeps up, and then three times as many come.
    for (int tick = 0; tick < 600; tick++) {
      for (int i = 0; i < (tick < 200 ? 1 : 3); i++) {
        calls.add(sendAs(i == 0 && tick % 2 == 0 ? Priority.CRITICAL : Priority.LOW));
      }
      rig.advance(10);
      answer();
    }
    while (!started.isEmpty()) {
      answer();
    }

    assertThat(calls).extracting(Reply::code).containsOnly(Code.OK);
    assertThat(rig.heard.ended.stream().flatMap(end -> end.outcome().verdict().stream()))
        .filteredOn(verdict -> verdict.limit() == Limit.OVERLOAD)
        .as("of the 800 calls beyond the capacity")
        .hasSizeBetween(600, 850)
        .allMatch(verdict -> verdict.priority().orElseThrow() == Priority.LOW);
  }

  @Test
  void aFixedLimitKeepsItsWaitersWhenItIsRaised() {
    DeadlineBudgets budgets = serve(shop(Admission.concurrency(1)));
    Stream.of(GET, GET, GET, GET).forEach(this::send);

    budgets.update(BudgetPolicy.parse("{\"admission\": {\"*\": {\"concurrency\": 3}}}"));
    send(GET);

    assertThat(started).hasSize(3);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_LIMIT)).isEqualTo(3);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_QUEUE)).isEqualTo(2);
  }

  @Test
  void waitersRunOnceTheirLimitIsRemoved() {
    DeadlineBudgets budgets = serve(shop(Admission.concurrency(1)));
    Stream.of(GET, GET, GET).forEach(this::send);

    budgets.update(BudgetPolicy.parse("{\"admission\": {\"*\": {\"concurrency\": \"none\"}}}"));

    GatedServer.await("an empty queue", () -> started.size() == 3);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_QUEUE)).isZero();
  }

  @Test
  void aLimitThatChangesWhileAnotherChangeIsAppliedStillFollowsLaterOnes() {
    Queue<Runnable> whileApplying = new ArrayDeque<>();
    DeadlineBudgets budgets =
        serve(
            shop(Admission.concurrency(1))
                .executor(
                    task -> {
                      task.run();
                      Optional.ofNullable(whileApplying.poll()).ifPresent(Runnable::run);
                    }));
    IntConsumer limitTo =
        limit ->
            budgets.update(BudgetPolicy.empty().withAdmission("*", Admission.concurrency(limit)));
    Stream.of(GET, GET).forEach(this::send);

    whileApplying.add(() -> limitTo.accept(5));
    limitTo.accept(2);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_LIMIT)).isEqualTo(5);

    limitTo.accept(2);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_LIMIT)).isEqualTo(2);
  }

  @Test
  void aStreamWhoseContextAnOuterInterceptorCancelsStillGetsItsHalfClose() {
    List<Context.CancellableContext> contexts = cancellableContexts();
    serve(shop(Admission.concurrency(1).withStreams(true)));
    Reply stream = Reply.open(channel, CHAT, CallOptions.DEFAULT);

    contexts.get(0).cancel(null);
    rig.advance(1000);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
    stream.finish();

    assertThat(halfCloses).isOne();
  }

  @Test
  void aWaiterIsClosedWhenAnOuterInterceptorCancelsItsContext() {
    List<Context.CancellableContext> contexts = cancellableContexts();
    serve(shop(Admission.concurrency(1)));
    send(GET);
    Reply waiter = send(GET);

    contexts.get(1).cancel(null);

    assertThat(waiter.isClosed()).isTrue();
    assertThat(waiter.code()).isEqualTo(Code.CANCELLED);
  }

  /** Has an outer interceptor give each call a Context of its own, and returns those. */
  private List<Context.CancellableContext> cancellableContexts() {
    List<Context.CancellableContext> contexts = new ArrayList<>();
    outer =
        new ServerInterceptor() {
          @Override
          public <Q, A> ServerCall.Listener<Q> interceptCall(
              ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            contexts.add(Context.current().withCancellation());
            return Contexts.interceptCall(contexts.get(contexts.size() - 1), call, headers, next);
          }
        };
    return contexts;
  }

  private DeadlineBudgets.Builder shop(Admission admission) {
    return rig.virtualBudgets("shop").admission(admission);
  }

  private DeadlineBudgets serve(DeadlineBudgets.Builder settings) {
    DeadlineBudgets budgets = settings.build();
    ServerServiceDefinition store =
        ServerServiceDefinition.builder("shop.Store")
            .addMethod(GET, ServerCalls.asyncUnaryCall((request, reply) -> started.add(reply)))
            .addMethod(PUT, ServerCalls.asyncUnaryCall((request, reply) -> started.add(reply)))
            .addMethod(
                LIST, ServerCalls.asyncServerStreamingCall((request, reply) -> started.add(reply)))
            .addMethod(CHAT, ServerCalls.asyncBidiStreamingCall(this::echo))
            .build();
    channel =
        rig.virtualChannel(
            rig.virtualServer(
                builder -> {
                  budgets.configure(builder);
                  if (outer != null) {
                    builder.intercept(outer);
                  }
                },
                store));
    return budgets;
  }

  private StreamObserver<String> echo(StreamObserver<String> reply) {
    started.add(reply);
    return new StreamObserver<>() {
      @Override
      public void onNext(String request) {
        reply.onNext(request);
      }

      @Override
      public void onError(Throwable cause) {}

      @Override
      public void onCompleted() {
        halfCloses++;
      }
    };
  }

  private Reply send(MethodDescriptor<String, String> method) {
    return Reply.open(channel, method, rig.within(10_000)).finish("request");
  }

  private Reply sendAs(Priority priority) {
    Metadata headers = new Metadata();
    headers.put(
        Metadata.Key.of("deadline-budget-priority", Metadata.ASCII_STRING_MARSHALLER),
        priority.label());
    Reply reply = Reply.start(channel, GET, CallOptions.DEFAULT, headers);
    reply.call.request(2);
    return reply.finish("request");
  }

  private void answer() {
    StreamObserver<String> reply = started.remove();
    reply.onNext("answer");
    reply.onCompleted();
  }
}
