package io.deadlinebudget.testing;

import static io.deadlinebudget.testing.Shop.CARD;
import static io.deadlinebudget.testing.Shop.ORDER;
import static io.deadlinebudget.testing.Shop.PAYMENT;
import static io.deadlinebudget.testing.Shop.QUERY;
import static io.deadlinebudget.testing.Shop.THREE_ATTEMPTS;
import static io.deadlinebudget.testing.Shop.answering;
import static io.deadlinebudget.testing.Shop.call;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.testing.waterfall.Row;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ChainTest {
  @RegisterExtension final Chain chain = new Chain();
  private final Node store =
      chain.service("store").serve(Shop.store(), answering(PAYMENT, () -> "paid"));

  @Test
  void aCallWithNoDeadlineEndsByTheDefaultTimeout() {
    store.inject(Fault.hang());
    assertThatThrownBy(() -> call(store.channel(), QUERY)).hasMessageContaining("limit=default");
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(30));
  }

  @Test
  void aDeadlineThatTheWireRoundsDownStillEndsAsDeadlineExceeded() {
    Node orders = chain.stockService("orders");
    orders.serve(Shop.orders(orders.channelTo(store.inject(Fault.hang()))));
    Deadline odd = chain.deadlineAfter(ofSeconds(2).plusNanos(999));
    assertThatThrownBy(() -> call(orders.channel(), ORDER, odd))
        .hasMessageStartingWith("DEADLINE_EXCEEDED");
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(2).plusNanos(999));
    assertThat(chain.waterfall().inbound("store").code()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
  }

  @Test
  void aChannelThatHasFailedWorksAsSoonAsItsTargetServes() {
    Node late = chain.service("late");
    Channel channel = late.channel();
    assertThatThrownBy(() -> call(channel, QUERY)).hasMessageStartingWith("UNAVAILABLE");
    late.serve(Shop.store());
    assertThat(call(channel, QUERY)).isEqualTo("row");
    assertThat(chain.elapsed()).isZero();
  }

  @Test
  void aChannelTakesRetrySettingsAndAnInterceptorForEachAttempt() {
    store.inject(Fault.fail(Status.UNAVAILABLE).times(2));
    AtomicInteger attempts = new AtomicInteger();
    ClientInterceptor counter =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            attempts.incrementAndGet();
            return next.newCall(method, options);
          }
        };
    Channel channel =
        chain
            .service("orders")
            .channelTo(
                store, RetrySettings.of(THREE_ATTEMPTS), builder -> builder.intercept(counter));
    assertThat(call(channel, QUERY)).isEqualTo("row");
    assertThat(attempts).hasValue(3);
    assertThat(chain.waterfall().outbound("orders").children()).hasSize(3);
  }

  @Test
  void aFaultForOneMethodLeavesTheOthersAlone() {
    store.inject("shop.Store/Query", Fault.fail(Status.NOT_FOUND));
    assertThat(call(store.channel(), PAYMENT)).isEqualTo("paid");
    assertThatThrownBy(() -> call(store.channel(), QUERY)).hasMessage("NOT_FOUND");
    assertThat(call(store.clearFaults().channel(), QUERY)).isEqualTo("row");
  }

  @Test
  void faultsAreUsedUpInTheOrderInWhichTheyWereAdded() {
    store.inject(Fault.fail(Status.UNAVAILABLE).times(2)).inject(Fault.delay(ofMillis(5)));
    Channel channel = chain.service("orders").channelTo(store, THREE_ATTEMPTS);
    assertThat(call(channel, QUERY)).isEqualTo("row");
    assertThat(chain.waterfall().outbound("orders").children())
        .extracting(Row::start)
        .containsExactly(ofMillis(0), ofMillis(20), ofMillis(60));
    assertThat(chain.elapsed()).isEqualTo(ofMillis(65));
  }

  @Test
  void aDelayEndsWithItsCallAndTheHandlerNeverRuns() {
    CompletableFuture<String> ran = new CompletableFuture<>();
    Node slow = chain.service("slow").serve(answering(QUERY, () -> "" + ran.complete("ran")));
    Channel channel = slow.inject(Fault.delay(ofSeconds(2))).channel();
    assertThatThrownBy(() -> call(channel, QUERY, chain.deadlineAfter(ofSeconds(1))))
        .hasMessageStartingWith("DEADLINE_EXCEEDED");
    chain.sleep(ofSeconds(5));
    assertThat(ran).isNotDone();
    assertThat(chain.waterfall().inbound("slow").overrun()).isZero();
  }

  @ParameterizedTest
  @EnumSource(names = {"SERVER_STREAMING", "CLIENT_STREAMING", "BIDI_STREAMING"})
  void faultsReachStreamsToo(MethodDescriptor.MethodType type) {
    MethodDescriptor<String, String> method = QUERY.toBuilder().setType(type).build();
    ServerServiceDefinition service =
        ServerServiceDefinition.builder("shop.Store")
            .addMethod(method, ServerCalls.asyncServerStreamingCall((in, out) -> out.onCompleted()))
            .build();
    Node feed = chain.service("feed").serve(() -> service);
    feed.inject(Fault.failAfter(ofSeconds(90), Status.ABORTED));
    assertThatThrownBy(() -> call(feed.channel(), method)).hasMessage("ABORTED");
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(90));
  }

  @Test
  void aStockHopPassesItsWholeDeadlineOn() {
    store.inject(Fault.hang());
    Node orders = chain.stockService("orders");
    orders.serve(Shop.orders(orders.channelTo(store)));
    assertThatThrownBy(() -> call(orders.channel(), ORDER, chain.deadlineAfter(ofSeconds(7))))
        .hasMessageStartingWith("DEADLINE_EXCEEDED");
    assertThat(chain.waterfall().rows()).hasSize(1);
    assertThat(chain.waterfall().inbound("store").received()).contains(ofSeconds(7));
  }

  @Test
  void aStockHopsOwnRetriesBackOffInVirtualTime() {
    store.inject(Fault.fail(Status.UNAVAILABLE).times(1));
    Map<String, ?> policy =
        Map.of(
            "maxAttempts",
            2.0,
            "initialBackoff",
            "1000s",
            "maxBackoff",
            "1000s",
            "backoffMultiplier",
            1.0,
            "retryableStatusCodes",
            List.of("UNAVAILABLE"));
    Map<String, ?> config =
        Map.of("methodConfig", List.of(Map.of("name", List.of(Map.of()), "retryPolicy", policy)));
    Channel channel =
        chain
            .stockService("orders")
            .channelTo(store, builder -> builder.defaultServiceConfig(config).enableRetry());
    assertThat(call(channel, QUERY)).isEqualTo("row");
    assertThat(chain.elapsed()).isBetween(ofSeconds(800), ofSeconds(1200));
    assertThat(chain.waterfall().rows()).extracting(Row::spent).containsOnly(ofMillis(0));
  }

  @Test
  void admissionQueuesInVirtualTime() {
    Node narrow = chain.service("one_lane", own -> own.admission(Admission.concurrency(1)));
    Channel channel = narrow.serve(Shop.store()).inject(Fault.delay(ofMillis(10))).channel();
    Stream.generate(() -> CompletableFuture.runAsync(() -> call(channel, QUERY), chain.executor()))
        .limit(3)
        .toList()
        .forEach(CompletableFuture::join);
    assertThat(chain.waterfall().rows("one_lane", Hop.Kind.INBOUND))
        .extracting(row -> row.outcome().orElseThrow().queued().toMillis())
        .containsExactlyInAnyOrder(0L, 10L, 20L);
  }

  @Test
  void anEntryCanBeOpenedOnAServicesBudgets() {
    store.inject(Fault.hang());
    Node jobs =
        chain.service("jobs", own -> own.outbound(HopPolicy.defaults().withCap(ofSeconds(2))));
    try (Budget.Scope job = jobs.budgets().open("report", ofSeconds(60))) {
      assertThatThrownBy(() -> call(jobs.channelTo(store), QUERY))
          .hasMessageStartingWith("DEADLINE_EXCEEDED");
    }
    assertThat(chain.waterfall().rows())
        .extracting(row -> row.hop().kind())
        .containsExactly(Hop.Kind.ENTRY, Hop.Kind.OUTBOUND, Hop.Kind.INBOUND);
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(2));
  }

  @Test
  void aChannelMayBeMadeBeforeItsTargetServes() {
    Node gateway = chain.service("gateway");
    Node orders = chain.service("orders");
    gateway.serve(Shop.gateway(gateway.channelTo(orders)));
    orders.serve(Shop.orders(orders.channelTo(store)));
    assertThat(call(gateway.channel(), CARD)).isEqualTo("row");
    assertThat(chain.elapsed()).isZero();
  }

  @Test
  void aServiceThatNeverServesIsUnavailable() {
    assertThatThrownBy(() -> call(chain.service("down").channel(), QUERY))
        .hasMessageStartingWith("UNAVAILABLE");
  }

  @Test
  void systemDeadlinesAreConvertedOnRequest() {
    chain.convertSystemDeadlines();
    Channel channel = store.inject(Fault.hang()).channel();
    CallOptions options = CallOptions.DEFAULT.withDeadline(Deadline.after(1, HOURS));
    assertThatThrownBy(() -> ClientCalls.blockingUnaryCall(channel, QUERY, options, "7"))
        .hasMessageStartingWith("DEADLINE_EXCEEDED");
    assertThat(chain.elapsed()).isBetween(ofSeconds(3500), ofSeconds(3600));
  }

  @Test
  void mistakesAreRefusedWithTheirCause() {
    assertThatThrownBy(() -> chain.service("store")).hasMessageContaining("\"store\" already");
    assertThatThrownBy(() -> store.serve(Shop.store())).hasMessageContaining("serving already");
    assertThatThrownBy(() -> store.inject("Query", Fault.hang()))
        .hasMessageContaining("[shop.Payments/Get, shop.Store/Query], but was \"Query\"");
    assertThatThrownBy(() -> chain.stockService("old").channelTo(store, THREE_ATTEMPTS))
        .hasMessageContaining("old is a stock service");
    assertThatThrownBy(() -> Fault.fail(Status.OK)).hasMessageContaining("but was OK");
    assertThatThrownBy(() -> Fault.hang().times(0)).hasMessageContaining("at least 1");
    assertThatThrownBy(() -> chain.sleep(ofSeconds(-1))).hasMessageContaining("zero or more");
    assertThatThrownBy(() -> new Chain().sleep(ofSeconds(1)))
        .hasMessageContaining("@RegisterExtension");
  }
}
