package io.deadlinebudget.readme;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import org.junit.jupiter.api.Test;

class ReadmeExampleTest {
  @Test
  void theWiringEndsACallThatNobodyAnswers() throws Exception {
    Verdict verdict = ReadmeExample.run();

    assertThat(verdict.service()).isEqualTo("orders");
    assertThat(verdict.limit()).isEqualTo(Limit.DEFAULT);
  }
}
