package io.deadlinebudget.internal.grpc.attempts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class HandoverExecutorTest {
  private final List<Runnable> spare = new ArrayList<>();

  @Test
  void aTaskGoesToTheSpareExecutorHoweverTheCallersRefusesIt() {
    Executor stopped =
        task -> {
          throw new IllegalStateException("stopped");
        };
    AtomicInteger runs = new AtomicInteger();

    new HandoverExecutor(stopped, spare::add).execute(runs::incrementAndGet);
    spare.forEach(Runnable::run);

    assertThat(runs).hasValue(1);
  }

  @Test
  void whatATaskThrowsIsNoRefusal() {
    RejectedExecutionException own = new RejectedExecutionException("the task's own");
    Runnable task =
        () -> {
          throw own;
        };

    assertThatThrownBy(() -> new HandoverExecutor(Runnable::run, spare::add).execute(task))
        .isSameAs(own);
    assertThat(spare).isEmpty();
  }
}
