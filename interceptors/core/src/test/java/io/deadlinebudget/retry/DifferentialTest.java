package io.deadlinebudget.retry;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.fixture.Transport;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Plays generated policies and server scripts on Netty, once through grpc-java's own retry and once
 * through the wrapper. Scripts leave out the deliberate differences, which are shown one by one.
 */
class DifferentialTest {
  private static final Metadata.Key<String> SCRIPT = Backend.key("script");
  private static final Metadata.Key<String> STEP = Backend.key("step");
  private static final List<Code> CODES =
      List.of(
          Code.UNAVAILABLE, Code.ABORTED, Code.INTERNAL, Code.RESOURCE_EXHAUSTED, Code.CANCELLED);
  private static final List<MethodDescriptor<String, String>> METHODS =
      List.of(Methods.GET, Methods.LIST, Methods.UPLOAD, Methods.CHAT);

  /** What the server does with one attempt. */
  record Step(Code code, boolean headersFirst, List<String> pushback) {}

  /** What the server and the caller saw of one call. */
  record Seen(List<String> attempts, String headers, List<String> answers, String ending) {}

  @RegisterExtension final Rig rig = new Rig();
  final Backend store = new Backend();
  final Map<String, List<Step>> scripts = new ConcurrentHashMap<>();
  final Map<String, List<String>> attempts = new ConcurrentHashMap<>();
  Server server;

  @BeforeEach
  void startTheServer() {
    server = rig.server(Transport.NETTY, b -> {}, store.service());
    store.script = this::play;
  }

  private void play(Backend.Served served) {
    store.calls.remove(served);
    List<String> seen = attempts.get(served.headers.get(SCRIPT));
    List<Step> script = scripts.get(served.headers.get(SCRIPT));
    Step step = script.get(Math.min(seen.size(), script.size() - 1));
    seen.add(served.headers.get(Backend.PREVIOUS) + " " + served.messages);
    String number = Integer.toString(seen.size());
    if (step.headersFirst || step.code == Code.OK) {
      served.call.sendHeaders(Backend.metadata(STEP, number));
      if (step.code == Code.OK
          || !served.call.getMethodDescriptor().getType().serverSendsOneMessage()) {
        served.call.sendMessage("answer " + number);
      }
    }
    Metadata trailers = Backend.metadata(Backend.PUSHBACK, step.pushback.toArray(String[]::new));
    trailers.put(STEP, number);
    served.call.close(step.code.toStatus().withDescription("step " + number), trailers);
  }

  private ManagedChannel stock(String json) {
    return rig.channel(server, b -> b.defaultServiceConfig(Configs.stock(json)));
  }

  private ManagedChannel ours(String json, Mode mode) {
    DeadlineBudgets budgets =
        DeadlineBudgets.builder("orders").mode(mode).retryBudget(RetryBudget.unlimited()).build();
    return rig.channel(server, b -> budgets.configure(b, ServiceConfig.parse(json)));
  }

  private Seen call(
      Channel channel,
      MethodDescriptor<String, String> method,
      CallOptions options,
      List<Step> script) {
    String id = Integer.toString(scripts.size());
    scripts.put(id, script);
    attempts.put(id, new CopyOnWriteArrayList<>());
    Reply reply = Reply.start(channel, method, options, Backend.metadata(SCRIPT, id));
    reply.call.request(5);
    if (!method.getType().clientSendsOneMessage()) {
      reply.call.sendMessage("a");
      reply.call.sendMessage("b");
    }
    Status status = reply.finish("last").status();
    return new Seen(
        attempts.get(id),
        reply.headers == null ? null : reply.headers.get(STEP),
        reply.messages,
        status.getCode() + " " + status.getDescription() + " " + reply.trailers());
  }

  private Seen get(Channel channel, Step... script) {
    return call(channel, Methods.GET, CallOptions.DEFAULT, List.of(script));
  }

  private static Step fails(Code code, String... pushback) {
    return new Step(code, false, List.of(pushback));
  }

  @ParameterizedTest
  @EnumSource
  void generatedPoliciesAndScriptsGiveTheSameAttemptsHeadersAndStatus(Mode mode) {
    int retried = 0;
    for (int seed = 0; seed < 50; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      List<Code> listed =
          CODES.stream().filter(c -> c == Code.UNAVAILABLE || random.nextBoolean()).toList();
      boolean hedges = random.nextInt(4) == 0;
      boolean throttles = random.nextInt(3) == 0;
      String json = policy(random, listed, hedges, throttles);
      ManagedChannel stock = stock(json);
      ManagedChannel ours = ours(json, mode);
      for (int call = 0; call < 10; call++) {
        List<Step> script = new ArrayList<>();
        for (int attempt = 0; attempt < 5; attempt++) {
          script.add(step(random, listed, hedges, throttles, mode == Mode.OBSERVE));
        }
        MethodDescriptor<String, String> method = METHODS.get(random.nextInt(METHODS.size()));

        Seen expected = call(stock, method, CallOptions.DEFAULT, script);

        assertThat(call(ours, method, CallOptions.DEFAULT, script))
            .as("seed %d, call %d: %s%n%s", seed, call, json, script)
            .isEqualTo(expected);
        retried += expected.attempts.size() > 1 ? 1 : 0;
      }
      stock.shutdownNow();
      ours.shutdownNow();
    }
    assertThat(retried).isGreaterThan(100);
  }

  /** Hedges follow one another only on failures here, so that both runs have the same order. */
  private static String policy(
      SplittableRandom random, List<Code> listed, boolean hedges, boolean throttles) {
    int attempts = random.nextInt(2, 8);
    String entry =
        hedges ? Configs.hedgingPolicy(attempts, 600_000) : Configs.retryPolicy(attempts, 1, "");
    String codes = listed.stream().map(code -> "'" + code + "'").collect(joining(","));
    String throttling =
        ",'retryThrottling':{'maxTokens':%d,'tokenRatio':0.%d}"
            .formatted(random.nextInt(2, 20), random.nextInt(1, 10));
    return Configs.forAll(entry.replace("'UNAVAILABLE'", codes), throttles ? throttling : "");
  }

  /** An observed call follows native retry in its quirks too. */
  private static Step step(
      SplittableRandom random,
      List<Code> listed,
      boolean hedges,
      boolean throttles,
      boolean quirks) {
    Code code = random.nextInt(5) == 0 ? Code.OK : CODES.get(random.nextInt(CODES.size()));
    boolean headersFirst = random.nextInt(6) == 0 && (quirks || !throttles);
    List<String> pushback =
        switch (random.nextInt(12)) {
          case 0 -> List.of("-1");
          case 1 -> List.of("never");
          case 2, 3 -> quirks || listed.contains(code) ? List.of("2") : List.of();
          case 4 -> quirks || listed.contains(code) ? List.of("-1", "0") : List.of();
          default -> hedges ? List.of("0") : List.of();
        };
    return new Step(code, headersFirst, hedges && pushback.isEmpty() ? List.of("0") : pushback);
  }

  @Test
  void onlyNativeRetryLetsAPushbackReviveAFatalCode() {
    String json = Configs.forAll(Configs.retryPolicy(3, 1, ""), "");
    Step invalid = fails(Code.INVALID_ARGUMENT, "1");

    assertThat(get(stock(json), invalid).attempts).hasSize(3);
    assertThat(get(ours(json, Mode.ENFORCE), invalid).attempts).hasSize(1);
  }

  @Test
  void onlyNativeRetryWaitsOutABackoffThatCannotFinish() {
    // A day, because older releases of gRPC draw a backoff from zero up to the policy's.
    String json =
        Configs.forAll(
            "'retryPolicy':{'maxAttempts':3,'initialBackoff':'86400s','maxBackoff':'86400s',"
                + "'backoffMultiplier':1,'retryableStatusCodes':['UNAVAILABLE']}",
            "");
    Function<Channel, String> ending =
        channel -> {
          get(channel, fails(Code.OK));
          CallOptions brief = CallOptions.DEFAULT.withDeadlineAfter(2, TimeUnit.SECONDS);
          return call(channel, Methods.GET, brief, List.of(fails(Code.UNAVAILABLE))).ending;
        };

    assertThat(ending.apply(stock(json))).startsWith("DEADLINE_EXCEEDED");
    assertThat(ending.apply(ours(json, Mode.ENFORCE))).startsWith("UNAVAILABLE");
  }

  @Test
  void onlyTheNativeThrottleRecoversOnHeadersThatEndInAFailure() {
    String json =
        Configs.forAll(
            Configs.retryPolicy(2, 1, ""), ",'retryThrottling':{'maxTokens':4,'tokenRatio':4}");
    Function<Channel, List<String>> afterHeaders =
        channel -> {
          get(channel, fails(Code.UNAVAILABLE));
          get(channel, new Step(Code.INTERNAL, true, List.of()));
          return get(channel, fails(Code.UNAVAILABLE)).attempts;
        };

    assertThat(afterHeaders.apply(stock(json))).hasSize(2);
    assertThat(afterHeaders.apply(ours(json, Mode.ENFORCE))).hasSize(1);
  }

  @Test
  void onlyNativeHedgingIgnoresAPushback() {
    String json = Configs.forAll(Configs.hedgingPolicy(2, 600_000), "");
    Step comeBackLater = fails(Code.UNAVAILABLE, "600000");

    assertThat(get(stock(json), comeBackLater).attempts).hasSize(2);
    assertThat(get(ours(json, Mode.ENFORCE), comeBackLater).attempts).hasSize(1);
  }

  @Test
  void onlyNativeHedgingWaitsOutItsDelayAfterAFailure() {
    String json = Configs.forAll(Configs.hedgingPolicy(2, 600_000), "");
    List<Step> script = List.of(fails(Code.UNAVAILABLE), fails(Code.OK));
    CallOptions brief = CallOptions.DEFAULT.withDeadlineAfter(500, TimeUnit.MILLISECONDS);

    assertThat(call(stock(json), Methods.GET, brief, script).ending).startsWith("DEADLINE");
    assertThat(call(ours(json, Mode.ENFORCE), Methods.GET, CallOptions.DEFAULT, script).ending)
        .startsWith("OK");
  }

  @Test
  void onlyNativeRetryLetsTheConfigOverruleAStubsWaitForReady() {
    String json = Configs.forAll("'waitForReady':false", "");
    Channel stock = stock(json);
    Channel ours = ours(json, Mode.ENFORCE);
    server.shutdownNow();
    CallOptions waits = CallOptions.DEFAULT.withWaitForReady();

    assertThat(Reply.get(stock, waits).code()).isEqualTo(Code.UNAVAILABLE);
    assertThat(Reply.get(ours, waits.withDeadlineAfter(300, TimeUnit.MILLISECONDS)).code())
        .isEqualTo(Code.DEADLINE_EXCEEDED);
  }
}
