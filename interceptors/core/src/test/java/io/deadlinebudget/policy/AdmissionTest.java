package io.deadlinebudget.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.grpc.Status;
import org.junit.jupiter.api.Test;

class AdmissionTest {
  @Test
  void eachSettingLeavesTheOthersAlone() {
    assertThat(Admission.adaptive())
        .hasToString(
            "Admission[adaptive 1 to 1000, queue bound 4096, shed code DEADLINE_EXCEEDED]");
    assertThat(
            Admission.adaptive()
                .withShedCode(Status.Code.UNAVAILABLE)
                .withQueueBound(0)
                .withRange(4, 64))
        .hasToString("Admission[adaptive 4 to 64, queue bound 0, shed code UNAVAILABLE]");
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
