package io.deadlinebudget.internal.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.policy.RetryBudget;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;

class TokensPropertiesTest {
  @Property(seed = "20261225", tries = 60)
  void numbersThatAreSetBoundTheSpendingUnderConcurrentUse(
      @ForAll long origin,
      @ForAll long seed,
      @ForAll @DoubleRange(max = 2) double perSuccess,
      @ForAll @DoubleRange(max = 50) double perSecond,
      @ForAll @IntRange(min = 1, max = 50) int capacity,
      @ForAll @IntRange(min = 1, max = 4) int threads)
      throws Exception {
    RetryBudget budget =
        RetryBudget.defaults()
            .withCapacity(capacity)
            .withTokensPerSuccess(perSuccess)
            .withTokensPerSecond(perSecond)
            .withHedgeCost(3);
    Tokens tokens = new Tokens(budget, origin);
    AtomicLong elapsed = new AtomicLong();
    LongAdder successes = new LongAdder();
    LongAdder spent = new LongAdder();
    List<Thread> users = new ArrayList<>();
    SplittableRandom seeds = new SplittableRandom(seed);
    for (int i = 0; i < threads; i++) {
      SplittableRandom random = seeds.split();
      Runnable use =
          () -> {
            for (int step = 0; step < 5000; step++) {
              long now = origin + elapsed.addAndGet(random.nextInt(2_000_000));
              Charge charge = random.nextBoolean() ? Charge.RETRY : Charge.HEDGE_AFTER_FAILURE;
              if (random.nextInt(4) == 0) {
                successes.increment();
                tokens.earn(charge, now);
              } else if (tokens.tryPay(charge, now)) {
                spent.add(charge == Charge.RETRY ? 1 : 3);
              }
            }
          };
      users.add(new Thread(use));
    }
    users.forEach(Thread::start);
    for (Thread user : users) {
      user.join();
    }

    double earned = perSuccess * successes.sum() + perSecond * elapsed.get() / 1e9;
    double left = tokens.level(origin + elapsed.get());
    assertThat(left).isBetween(0.0, (double) capacity);
    assertThat(spent.sum() + left).isLessThanOrEqualTo(budget.initialTokens() + earned + 1e-6);
    assertThat(spent.sum()).isPositive();
  }
}
