package io.deadlinebudget.internal.admission;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.internal.admission.Judge.Score;
import org.junit.jupiter.api.Test;

/** A quick sample of random workloads. {@code -Dworkloads=300} runs the seeds that are reported. */
class JudgeTest {
  /** Lower seeds are for tuning. */
  private static final long FIRST_REPORTED_SEED = 2_000_000;

  private static final int QUICK_SAMPLE = 40;

  @Test
  void adaptiveAdmissionDoesNoHarmAndKeepsGoodputOnRandomWorkloads() {
    Integer asked = Integer.getInteger("workloads");
    Judge judge =
        asked == null ? Judge.ofSeeds(1, QUICK_SAMPLE) : Judge.ofSeeds(FIRST_REPORTED_SEED, asked);
    System.out.println(judge);

    assertThat(judge.shareWithinOnePoint()).isGreaterThanOrEqualTo(0.99);
    assertThat(judge.worst().pointsBehind()).isLessThanOrEqualTo(3);
    assertThat(judge.goodput(0.5, Score::with)).isGreaterThanOrEqualTo(0.92);
  }
}
