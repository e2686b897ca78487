package io.deadlinebudget.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.grpc.Status;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class AdmissionTest {
  @Test
  void eachSettingLeavesTheOthersAlone() {
    assertThat(Admission.adaptive())
        .hasToString("Admission[adaptive, queue bound 4096, shed code DEADLINE_EXCEEDED]");
    assertThat(
            Admission.adaptive()
                .withShedCode(Status.Code.UNAVAILABLE)
                .withQueueBound(0)
                .withRange(4, 64))
        .hasToString("Admission[adaptive 4 to 64, queue bound 0, shed code UNAVAILABLE]");
  }

  @Test
  void streamsAndTheHoldSurviveOtherSettings() {
    Admission admission =
        Admission.adaptive()
            .withStreams(true)
            .withHoldAfterCancel(Duration.ofSeconds(5))
            .withQueueBound(1)
            .withShedCode(Status.Code.UNAVAILABLE)
            .withRange(2, 2);

    assertThat(admission.admitsStreams()).isTrue();
    assertThat(admission.holdAfterCancel()).contains(Duration.ofSeconds(5));
    assertThat(admission).isNotEqualTo(admission.withStreams(false));
  }

  @Test
  void onlyALimitOrARangeSetsACeiling() {
    assertThat(Admission.adaptive().withQueueBound(1).hasCeiling()).isFalse();
    assertThat(Admission.adaptive().withRange(1, 1000).hasCeiling()).isTrue();
    assertThat(Admission.concurrency(8).hasCeiling()).isTrue();
  }

  @Test
  void noneRefusesASettingThatWouldDoNothing() {
    assertThat(Admission.none()).isNotEqualTo(Admission.adaptive()).hasToString("Admission[none]");
    assertThatIllegalStateException()
        .isThrownBy(() -> Admission.none().withQueueBound(1))
        .withMessage("Admission.none() limits nothing, so it takes no settings");
  }

  @Test
  void aRangeOfOneValueIsAFixedLimit() {
    assertThat(Admission.adaptive().withRange(8, 8))
        .isEqualTo(Admission.concurrency(8))
        .hasSameHashCodeAs(Admission.concurrency(8))
        .isNotEqualTo(Admission.concurrency(9));
  }

  @Test
  void aBadSettingIsRefusedWithItsValueAndRange() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Admission.concurrency(0))
        .withMessage("concurrency must be from 1 to 1000000, but was 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Admission.adaptive().withRange(8, 4))
        .withMessage("max must be from 8 to 1000000, but was 4");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Admission.adaptive().withQueueBound(Integer.MAX_VALUE))
        .withMessage("queue bound must be from 0 to 1000000, but was 2147483647");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Admission.adaptive().withShedCode(Status.Code.OK))
        .withMessage("shed code must be any code but OK, but was OK");
  }
}
