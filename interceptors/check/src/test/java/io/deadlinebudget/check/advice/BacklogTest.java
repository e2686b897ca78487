package io.deadlinebudget.check.advice;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BacklogTest {
  private final Backlog backlog = new Backlog();
  private final List<Integer> done = new ArrayList<>();

  @Test
  void updatesDoNotWaitForAReaderAndTheNextReaderSeesThemAllInOrder() {
    List<Integer> all = IntStream.range(0, Backlog.MOST_LEFT).boxed().toList();

    int doneWhileReading =
        backlog.read(
            () -> {
              CompletableFuture.runAsync(() -> all.forEach(i -> backlog.submit(() -> done.add(i))))
                  .orTimeout(20, SECONDS)
                  .join();
              return done.size();
            });

    assertThat(doneWhileReading).isZero();
    assertThat(backlog.read(() -> List.copyOf(done))).isEqualTo(all);
  }
}
