package io.deadlinebudget.internal.steering;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.runtime.Nanos;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives the decisions one call at a time. */
class SteeringTest {
  private static final List<String> ALL = List.of("a", "b", "c");

  private final Steering<String> steering = new Steering<>();
  private long now;

  @BeforeEach
  void learnThatCallsTakeTenMilliseconds() {
    steering.setReplicas(ALL, now);
    call(90, replica -> Code.OK);
  }

  /** Makes calls that take 10 ms if they succeed and 1 ms if not, and returns where they went. */
  private List<String> call(int calls, Function<String, Code> answer) {
    List<String> picked = new ArrayList<>();
    for (int i = 0; i < calls; i++) {
      Attempt<String> attempt = pick();
      steering.sent(attempt, Nanos.NONE, now);
      Code code = answer.apply(attempt.target());
      now += MILLISECONDS.toNanos(code == Code.OK ? 10 : 1);
      steering.ended(attempt, code, now);
      picked.add(attempt.target());
    }
    return picked;
  }

  private Attempt<String> pick(String... tried) {
    return steering.pick("Get", true, List.of(tried), now);
  }

  private static Function<String, Code> aAnswers(Code code) {
    return replica -> replica.equals("a") ? code : Code.OK;
  }

  @ParameterizedTest
  @EnumSource
  void onlyAStatusThatBlamesTheServerMakesAQuickReplicaAvoided(Code code) {
    List<Code> blaming =
        List.of(
            Code.UNAVAILABLE,
            Code.RESOURCE_EXHAUSTED,
            Code.INTERNAL,
            Code.UNKNOWN,
            Code.UNIMPLEMENTED,
            Code.DATA_LOSS);
    long got = call(90, aAnswers(code)).stream().filter("a"::equals).count();
    // Two failures condemn it, and two probes follow within this second.
    assertThat(got).isEqualTo(blaming.contains(code) ? 4 : 30);
    assertThat(steering.avoided(now)).isEqualTo(blaming.contains(code) ? 1 : 0);
  }

  @Test
  void noneIsAvoidedWhenAllAreSick() {
    call(90, replica -> Code.UNAVAILABLE);
    assertThat(steering.avoided(now)).isZero();
    assertThat(call(3, replica -> Code.UNAVAILABLE)).hasSameElementsAs(ALL);
  }

  @Test
  void aRetryPrefersAHealthyReplicaThenASickOneThenOneThatItHasTried() {
    call(90, aAnswers(Code.UNAVAILABLE));
    for (int i = 0; i < ALL.size(); i++) {
      assertThat(pick("b").target()).isEqualTo("c");
      assertThat(pick("b", "c").target()).isEqualTo("a");
      assertThat(pick("a", "b", "c").target()).isNotEqualTo("a");
    }
  }

  @Test
  void aReplicaKeepsItsRecordWhileItIsConnectedAndNoLonger() {
    call(90, aAnswers(Code.UNAVAILABLE));
    steering.setReplicas(List.of("d", "c", "a"), now);
    assertThat(steering.avoided(now)).isOne();

    steering.setReplicas(List.of("b", "c"), now);
    steering.setReplicas(ALL, now);
    assertThat(steering.avoided(now)).isZero();
  }

  @Test
  void attemptsThatAreCancelledBeforeTheirHeadersLeaveAreNotAwaited() {
    for (int i = 0; i < 4; i++) {
      Attempt<String> attempt = pick("b", "c");
      steering.ended(attempt, Code.CANCELLED, now);
      steering.sent(attempt, Nanos.NONE, now);
    }
    assertThat(steering.avoided(now + MILLISECONDS.toNanos(5000))).isZero();
  }

  @Test
  void aReplicaWhoseCallsTimeOutBeforeTheTransportSendsThemIsAvoided() {
    for (int i = 0; i < 3; i++) {
      Attempt<String> attempt = pick("b", "c");
      now += MILLISECONDS.toNanos(300);
      steering.ended(attempt, Code.CANCELLED, now);
    }
    assertThat(steering.avoided(now)).isOne();
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 100})
  void watchesThatAreCancelledBeforeTheirFirstEventDoNotCount(int earlierWatches) {
    for (int i = 0; i < earlierWatches; i++) {
      Attempt<String> watch = watch(List.of(), i % 4 == 0 ? 1000 : 10);
      steering.streamAnswered(watch, now);
    }
    for (int i = 0; i < 10; i++) {
      Attempt<String> watch = watch(List.of("b", "c"), 60_000);
      steering.ended(watch, Code.CANCELLED, now);
    }
    assertThat(steering.avoided(now)).isZero();
  }

  private Attempt<String> watch(List<String> tried, long quietMillis) {
    Attempt<String> watch = steering.pick("Watch", false, tried, now);
    steering.sent(watch, Nanos.NONE, now);
    now += MILLISECONDS.toNanos(quietMillis);
    return watch;
  }

  @Test
  void aReplicaWhoseCallsNeverEndIsReportedOnceThatHasLasted() {
    steering.sent(pick("b", "c"), Nanos.NONE, now);
    steering.sent(pick("b", "c"), Nanos.NONE, now);
    assertThat(steering.avoided(now + MILLISECONDS.toNanos(500))).isZero();
    assertThat(steering.avoided(now + MILLISECONDS.toNanos(1500))).isOne();
  }

  @Test
  void aChannelThatCallsThousandsOfMethodsForgetsTheOldest() {
    MethodStats first = pick().method;
    for (int i = 0; i < 2000; i++) {
      steering.pick("Method" + i, true, List.of(), now);
    }
    assertThat(pick().method).isNotSameAs(first);
  }
}
