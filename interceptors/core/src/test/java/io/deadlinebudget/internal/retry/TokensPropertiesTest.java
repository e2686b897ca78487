package io.deadlinebudget.internal.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;

/**
 * The documented bound: spent is at most initial + perSuccess x successes + perSecond x seconds.
 */
class TokensPropertiesTest {
  @Property(seed = "20261225", tries = 60)
  void spendingNeverExceedsTheBoundUnderConcurrentUse(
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
            .withTokensPerSecond(perSecond);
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
              int cost = random.nextBoolean() ? 1 : 3;
              if (random.nextInt(4) == 0) {
                successes.increment();
                tokens.earnSuccess();
              } else if (tokens.trySpend(cost, now)) {
                spent.add(cost);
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

  @Property(seed = "20261225", tries = 100)
  void theAttemptsThatABackendSeesStayWithinTheBound(
      @ForAll long seed, @ForAll @IntRange(max = 100) int failurePercent, @ForAll boolean hedges) {
    try (Rig rig = new Rig()) {
      SplittableRandom random = new SplittableRandom(seed);
      Backend store = new Backend();
      store.script =
          call -> {
            if (random.nextInt(100) < failurePercent) {
              call.fail(Status.UNAVAILABLE);
            } else {
              call.succeed();
            }
          };
      DeadlineBudgets budgets = rig.virtualBudgets("orders").build();
      ServiceConfig config = hedges ? Configs.hedging(5, 1) : Configs.retrying(5, 1);
      Channel channel =
          rig.virtualChannel(rig.virtualServer(store.service()), b -> budgets.configure(b, config));
      List<Reply> replies = new ArrayList<>();
      for (int call = 0; call < 100; call++) {
        replies.add(Reply.get(channel, rig.within(1000)));
        rig.advance(random.nextInt(5));
      }
      rig.advance(20);

      long successes = replies.stream().filter(reply -> reply.code() == Code.OK).count();
      double bound = 10 + 0.3 * successes + rig.time.elapsed().toMillis() / 1000.0;
      assertThat((store.calls.size() - 100.0) * (hedges ? 3 : 1)).isLessThanOrEqualTo(bound);
    }
  }
}
