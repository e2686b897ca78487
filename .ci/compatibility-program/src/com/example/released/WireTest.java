package com.example.released;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Node;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The headers and trailers, spelt out, as a peer on plain gRPC sends and sees them. */
class WireTest {
  private static final Metadata.Key<String> VERDICT = key("deadline-budget-verdict");
  private static final Metadata.Key<String> RETRIED = key("deadline-budget-retried");
  private static final Metadata.Key<String> PUSHBACK = key("grpc-retry-pushback-ms");
  private static final Metadata.Key<String> PREVIOUS = key("grpc-previous-rpc-attempts");

  @RegisterExtension final Chain chain = new Chain();

  /** The headers of each attempt that reached the store. */
  private final List<Metadata> arrived = new CopyOnWriteArrayList<>();

  private static Metadata.Key<String> key(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  private static Metadata metadata(Metadata.Key<String> key, String value) {
    Metadata metadata = new Metadata();
    metadata.put(key, value);
    return metadata;
  }

  /** Returns a channel to a service that retries a store, which always fails with the trailers. */
  private Channel ordersBeforeADeadStore(Metadata trailers) {
    ServerCallHandler<String, String> dead =
        (call, headers) -> {
          arrived.add(headers);
          Metadata copy = new Metadata();
          copy.merge(trailers);
          call.close(Status.UNAVAILABLE, copy);
          return new ServerCall.Listener<>() {};
        };
    Node store =
        chain
            .stockService("store")
            .serve(
                () ->
                    ServerServiceDefinition.builder("shop.Store")
                        .addMethod(Shop.method(Shop.QUERY), dead)
                        .build());
    Node orders = chain.service("orders");
    return orders.serve(Shop.orders(orders.channelTo(store, Shop.THREE_ATTEMPTS))).channel();
  }

  private Metadata trailersOf(Channel channel, String method, Metadata headers) {
    Channel sending =
        ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(headers));
    return Shop.failure(() -> Shop.callWithin(chain, 1000, sending, method)).getTrailers();
  }

  private Metadata trailersOfARefusal(boolean edge) {
    HopPolicy demanding = HopPolicy.defaults().withMinimum(ofSeconds(2));
    Node store = chain.service("store", settings -> settings.inbound(demanding).edge(edge));
    return trailersOf(store.serve(Shop.store()).channel(), Shop.QUERY, new Metadata());
  }

  @Test
  void aRefusalCarriesItsVerdict() {
    assertThat(trailersOfARefusal(false).get(VERDICT).split(";"))
        .contains(
            "service=store",
            "method=shop.Store/Query",
            "limit=minimum",
            "stage=not_started",
            "budget_us=1000000",
            "spent_us=0",
            "needed_us=2000000");
  }

  @Test
  void anEdgeSendsNoVerdict() {
    assertThat(trailersOfARefusal(true).get(VERDICT)).isNull();
  }

  @ParameterizedTest
  @CsvSource({
    "cap, CAP, not_started, NOT_STARTED",
    "default, DEFAULT, connecting, CONNECTING",
    "inherited, INHERITED, waiting, WAITING",
    "explicit, EXPLICIT, running, RUNNING",
    "attempt, ATTEMPT, reported, REPORTED",
    "minimum, MINIMUM, running, RUNNING",
    "overload, OVERLOAD, running, RUNNING"
  })
  void everyLimitAndStageKeepsItsWord(
      String limitWord, Limit limit, String stageWord, Verdict.Stage stage) {
    String text =
        "service=store;method=a.B/C;limit=%s;stage=%s;budget_us=21000;spent_us=3000"
            .formatted(limitWord, stageWord);
    Verdict verdict =
        Verdict.of("store", "a.B/C", limit, ofMillis(21)).withSpent(ofMillis(3)).withStage(stage);
    Metadata written = new Metadata();
    verdict.writeTo(written);

    assertThat(Verdict.from(metadata(VERDICT, text + ";later_key=1"))).contains(verdict);
    assertThat(written.get(VERDICT).split(";")).contains(text.split(";"));
  }

  @Test
  void theLimitsAreFrozenBecauseAReleasedPeerDropsAVerdictWithAnother() {
    assertThat(Limit.values())
        .extracting(Limit::label)
        .containsExactlyInAnyOrder(
            "cap", "default", "inherited", "explicit", "attempt", "minimum", "overload");
  }

  @Test
  void retriesAreNumberedAndTheirEndStopsTheCallersRetries() {
    Metadata trailers =
        trailersOf(ordersBeforeADeadStore(new Metadata()), Shop.ORDER, new Metadata());

    assertThat(arrived)
        .extracting(headers -> headers.get(PREVIOUS))
        .containsExactly(null, "1", "2");
    assertThat(trailers.get(PUSHBACK)).isEqualTo("-1");
  }

  @Test
  void aPushbackFromBelowStopsRetries() {
    trailersOf(ordersBeforeADeadStore(metadata(PUSHBACK, "-1")), Shop.ORDER, new Metadata());

    assertThat(arrived).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"grpc-previous-rpc-attempts", "deadline-budget-retried"})
  void aCallMadeWhileServingARetryIsMarkedAndNotRetried(String header) {
    trailersOf(ordersBeforeADeadStore(new Metadata()), Shop.ORDER, metadata(key(header), "1"));

    assertThat(arrived).extracting(headers -> headers.get(RETRIED)).containsExactly("1");
  }
}
