package io.deadlinebudget.check;

import static io.deadlinebudget.check.Fixtures.call;
import static io.deadlinebudget.check.Fixtures.config;
import static io.deadlinebudget.check.Fixtures.policy;
import static io.deadlinebudget.check.Fixtures.retries;
import static io.deadlinebudget.check.Fixtures.serving;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.check.Finding.Kind;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Node;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs generated chains in virtual time, and compares what they do with what the check says. */
class AgreesWithChainTest {
  /** The wire rounds a deadline down at each hop. */
  private static final Duration ROUNDING = Duration.ofNanos(10_000);

  private static final Logger LOG = Logger.getLogger("io.deadlinebudget");

  @RegisterExtension final Chain chain = new Chain();

  /** Generated names are so alike that the services would log them as misspelt. */
  @BeforeAll
  static void silenceTheLog() {
    LOG.setLevel(Level.OFF);
  }

  @AfterAll
  static void restoreTheLog() {
    LOG.setLevel(null);
  }

  static IntStream manySeeds() {
    return IntStream.range(0, Integer.getInteger("chains", 100));
  }

  static IntStream fewSeeds() {
    return manySeeds().filter(seed -> seed % 4 == 0);
  }

  @ParameterizedTest
  @MethodSource("manySeeds")
  void theCheckPassesExactlyIfNoStepIsStarvedAndDrawsWhatHappens(int seed) {
    HangingChain generated = new HangingChain(seed);
    Report report = generated.check();

    HangingChain.Run run = generated.runOn(chain);

    assertThat(report.passed())
        .as("%s starved in%n%s", run.starved, report)
        .isEqualTo(run.starved.isEmpty());
    List<Row> steps =
        report.entries.get(0).rows().stream()
            .filter(row -> row.hop().matches("-> .*|\\[.*"))
            .toList();
    assertThat(steps).extracting(Row::hop).containsExactlyInAnyOrderElementsOf(run.starts.keySet());
    for (Row row : steps) {
      assertThat(run.starts.get(row.hop())).as("%s", report).isCloseTo(row.start(), ROUNDING);
      assertThat(run.times.get(row.hop())).as("%s", report).isCloseTo(row.takes(), ROUNDING);
    }
  }

  @Test
  void theGeneratedChainsPassAndFailAboutEquallyOften() {
    assertThat(
            IntStream.range(0, 100).filter(seed -> new HangingChain(seed).check().passed()).count())
        .isBetween(25L, 75L);
  }

  @ParameterizedTest
  @MethodSource("fewSeeds")
  void theAttemptsThatTheCheckSaysCannotStartAreThoseThatAreNotMade(int seed) {
    SplittableRandom random = new SplittableRandom(seed);
    boolean hangs = random.nextBoolean();
    int attempts = random.nextInt(2, 6);
    String timeout =
        hangs ? ",'perAttemptRecvTimeout':'0.0%s1s'".formatted(random.nextInt(10, 99)) : "";
    ServiceConfig config =
        config(retries(attempts, "0.0%s3s".formatted(random.nextInt(10, 60)), timeout));
    BudgetPolicy policy =
        policy(
            "'inbound':{'t.S0/M':{'calls':['t.S1/M']}},'outbound':{'*':{'minimum':'%sms'}}"
                .formatted(random.nextInt(1, 10)));
    AtomicInteger made = new AtomicInteger();
    Node callee =
        chain
            .service("s1")
            .serve(
                serving(
                    "t.S1",
                    Map.of(
                        "t.S1/M",
                        out -> {
                          made.incrementAndGet();
                          if (!hangs) {
                            out.onError(Status.UNAVAILABLE.asException());
                          }
                        })));
    Node caller = failingAfterOneCall(0, policy, callee, config, new ConcurrentHashMap<>());

    call(caller.channel(), "t.S0/M", withDeadline(ofMillis(250)));

    Report report =
        new ChainCheck().policy("s0", policy).serviceConfig("*", "c", config).run(ofMillis(250));
    Kind kind = hangs ? Kind.ATTEMPT_CANNOT_FIT : Kind.BACKOFF_CANNOT_FIT;
    List<String> lost =
        report.findings().stream()
            .filter(finding -> finding.kind() == kind && finding.message().contains(" attempt "))
            .map(Finding::message)
            .toList();
    if (made.get() == attempts) {
      assertThat(lost).isEmpty();
    } else {
      assertThat(lost).singleElement().asString().contains("attempt " + (made.get() + 1));
    }
    assertThat(report.passed()).isEqualTo(made.get() > 1);
  }

  @ParameterizedTest
  @MethodSource("fewSeeds")
  void theMostCallsAreThoseOfAChainInWhichEveryHopFailsByItself(int seed) {
    SplittableRandom random = new SplittableRandom(seed);
    Map<String, Long> served = new ConcurrentHashMap<>();
    ChainCheck check = new ChainCheck();
    Node next =
        chain
            .service("leaf")
            .serve(
                serving(
                    "t.S3",
                    Map.of(
                        "t.S3/M",
                        out -> {
                          served.merge("t.S3/M", 1L, Long::sum);
                          out.onError(Status.UNAVAILABLE.asException());
                        })));
    for (int level = 2; level >= 0; level--) {
      BudgetPolicy policy =
          policy(
              "'downwardRetryStop':%s,'inbound':{'t.S%s/M':{'calls':['t.S%s/M']}}"
                  .formatted(random.nextBoolean(), level, level + 1));
      ServiceConfig config =
          random.nextInt(4) == 0
              ? ServiceConfig.empty()
              : config(retries(random.nextInt(2, 4), "0.001s", ""));
      check.policy("s" + level, policy).serviceConfig("s" + level, "c", config);
      next = failingAfterOneCall(level, policy, next, config, served);
    }

    call(next.channel(), "t.S0/M", withDeadline(Duration.ofSeconds(10)));

    served.remove("t.S0/M");
    assertThat(check.run(Duration.ofSeconds(10)).mostCalls()).isEqualTo(served);
  }

  /** A service whose backoffs draw their longest jitter, and that fails for a reason of its own. */
  private Node failingAfterOneCall(
      int level, BudgetPolicy policy, Node callee, ServiceConfig config, Map<String, Long> served) {
    Node node =
        chain.service(
            "s" + level,
            settings ->
                settings
                    .policy(policy)
                    .retryBudget(RetryBudget.unlimited())
                    .random(() -> Math.nextDown(1.0)));
    Channel channel = node.channelTo(callee, config);
    String method = "t.S" + level + "/M";
    return node.serve(
        serving(
            "t.S" + level,
            Map.of(
                method,
                out -> {
                  served.merge(method, 1L, Long::sum);
                  call(channel, "t.S" + (level + 1) + "/M", CallOptions.DEFAULT);
                  out.onError(Status.UNAVAILABLE.asException());
                })));
  }

  private CallOptions withDeadline(Duration deadline) {
    return CallOptions.DEFAULT.withDeadline(chain.deadlineAfter(deadline));
  }
}
