package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.retry.Simulation.Fate;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** The manual's bound on the load that retries and hedges add, with the default retry budget. */
class LoadBoundTest {
  @Property(seed = "20261226", tries = 40)
  void furtherAttemptsStayWithinTheBoundWhateverTheBackendDoes(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    int attempts = random.nextInt(2, 6);
    long delay = random.nextInt(1, 100);
    ServiceConfig config =
        switch (random.nextInt(3)) {
          case 0 -> Configs.hedging(attempts, delay);
          case 1 -> Configs.retrying(attempts, delay);
          default ->
              Configs.of(Configs.retryPolicy(attempts, delay, ",'perAttemptRecvTimeout':'0.03s'"));
        };
    Simulation world = new Simulation(RetryBudget.defaults(), config, random);

    for (int phase = 0; phase < 6; phase++) {
      List<Fate> fates =
          random.ints(random.nextInt(1, 5), 0, 4).mapToObj(List.of(Fate.values())::get).toList();
      int slowest = random.nextInt(1, 100);
      world.backend = () -> fates.get(random.nextInt(fates.size()));
      world.latencyMillis = () -> random.nextInt(slowest);
      world.run(random.nextInt(10, 500), random.nextInt(100, 800));

      // The capacity cannot have been higher than if every success were recent.
      double bound =
          20
              + Math.max(50, 20 + 0.3 * world.answered)
              + Math.ceil(world.millis() / 1000.0)
              + 0.1 * (world.answered - world.saved)
              + 2 * world.saved
              + world.cut;
      assertThat((double) world.furtherSent).isLessThanOrEqualTo(bound);
    }
  }
}
