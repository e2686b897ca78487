package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.RetryDecision.Reason;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.internal.wire.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.protobuf.StatusProto;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryInfoTest extends VirtualRetries {
  private static final Metadata.Key<byte[]> DETAILS =
      Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER);

  private static Metadata comeBackIn(long millis) {
    com.google.protobuf.Duration.Builder delay =
        com.google.protobuf.Duration.newBuilder()
            .setSeconds(millis / 1000)
            .setNanos((int) (millis % 1000) * 1_000_000);
    return StatusProto.toStatusRuntimeException(
            com.google.rpc.Status.newBuilder()
                .setCode(Code.UNAVAILABLE.value())
                .setMessage("db down")
                .addDetails(Any.pack(ErrorInfo.newBuilder().setReason("QUOTA").build()))
                .addDetails(
                    Any.pack(com.google.rpc.RetryInfo.newBuilder().setRetryDelay(delay).build()))
                .build())
        .getTrailers();
  }

  private Reply failedWith(ServiceConfig config, Status status, Metadata trailers) {
    Reply reply = Reply.get(channel(config), rig.within(5000));
    store.call(1).call.close(status, trailers);
    return reply;
  }

  @ParameterizedTest
  @CsvSource({"1700, 1700", "20, 20", "3000, 3000", "0, 100", "-5, 100"})
  void aPositiveDelayReplacesTheBackoff(long told, long waited) {
    failedWith(Configs.retrying(2, 100), DB_DOWN, comeBackIn(told));
    rig.advance(4000);

    assertThat(store.call(2).received).isEqualTo(5000 - waited);
  }

  @Test
  void aHedgeWaitsToo() {
    failedWith(Configs.hedging(2, 50), DB_DOWN, comeBackIn(700));
    rig.advance(4000);

    assertThat(store.call(2).received).isEqualTo(5000 - 700);
  }

  @ParameterizedTest
  @ValueSource(longs = {5000, Long.MAX_VALUE})
  void aDelayPastTheDeadlineGivesTheStatusAtOnce(long millis) {
    Reply reply = failedWith(Configs.retrying(2, 100), DB_DOWN, comeBackIn(millis));

    assertThat(reply.isClosed()).isTrue();
    assertThat(reply.trailers().get(DETAILS)).isNotNull();
    assertThat(rig.heard.reasons()).containsExactly(Reason.CANNOT_FINISH);
  }

  @Test
  void aPushbackComesFirst() {
    Metadata trailers = comeBackIn(700);
    trailers.put(Backend.PUSHBACK, "-1");
    failedWith(Configs.retrying(2, 100), DB_DOWN, trailers);

    assertThat(rig.heard.reasons()).containsExactly(Reason.PUSHBACK);
  }

  @Test
  void itMakesNoOtherCodeRetryable() {
    failedWith(Configs.retrying(2, 100), Status.RESOURCE_EXHAUSTED, comeBackIn(700));

    assertThat(rig.heard.reasons()).containsExactly(Reason.NOT_RETRYABLE);
  }

  @Test
  void damagedDetailsGiveAPositiveDelayOrNone() {
    byte[] whole = comeBackIn(1700).get(DETAILS);
    SplittableRandom random = new SplittableRandom(20261226);
    int withDelay = 0;
    for (int round = 0; round < 20_000; round++) {
      byte[] damaged = Arrays.copyOf(whole, whole.length - random.nextInt(3));
      for (int changes = random.nextInt(4); changes > 0; changes--) {
        damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
      }
      Metadata trailers = new Metadata();
      trailers.put(DETAILS, damaged);

      Optional<Duration> delay = RetryInfo.delay(trailers);

      delay.ifPresent(time -> assertThat(time).isPositive());
      withDelay += delay.isPresent() ? 1 : 0;
    }
    assertThat(withDelay).isBetween(1000, 19_000);
  }
}
