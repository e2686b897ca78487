package io.deadlinebudget.recipes;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.FanOut;
import io.deadlinebudget.fixture.Rig;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class VirtualThreadRecipeTest {
  @RegisterExtension final Rig rig = new Rig();
  private final DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
  private final Store store = new Store(rig, budgets);

  private List<String> getAll(List<String> ids) {
    try (FanOut fan = FanOut.open("items", Thread::startVirtualThread, 16)) {
      var items = ids.stream().map(id -> fan.required(() -> store.get(id))).toList();
      fan.join();
      return items.stream().map(FanOut.Branch::get).toList();
    }
  }

  @Test
  void branchesOnVirtualThreadsInheritTheBudget() {
    List<String> ids = IntStream.range(0, 100).mapToObj(Integer::toString).toList();

    try (Budget.Scope request = budgets.open("request", ofSeconds(1))) {
      assertThat(getAll(ids)).isEqualTo(ids);
    }

    assertThat(store.budgets).hasSize(100).containsOnly(ofMillis(900));
  }

  @Test
  void aThousandVirtualThreadsCanWaitInJoinAtOnce() throws Exception {
    CountDownLatch allRun = new CountDownLatch(1000);
    Callable<Boolean> branch =
        () -> {
          allRun.countDown();
          return allRun.await(30, SECONDS) && Thread.currentThread().isVirtual();
        };
    try (ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
      Callable<Boolean> handler = () -> FanOut.race("read", virtual, List.of(branch));

      for (Future<Boolean> result : virtual.invokeAll(Collections.nCopies(1000, handler))) {
        assertThat(result.get()).isTrue();
      }
    }
  }
}
