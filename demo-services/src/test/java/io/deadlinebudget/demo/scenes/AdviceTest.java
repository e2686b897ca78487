package io.deadlinebudget.demo.scenes;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.check.ChainCheck;
import io.deadlinebudget.check.Report;
import io.deadlinebudget.check.advice.Advisor;
import io.deadlinebudget.demo.host.ConfigFile;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.demo.services.Policies;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Fault;
import io.deadlinebudget.testing.Node;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A team's way from no numbers to enforced ones: observe, take the advice, check, and enforce. */
class AdviceTest {
  private static final Duration DEADLINE = ofMillis(300);
  private static final int REQUESTS = 400;

  @RegisterExtension final Chain chain = new Chain();

  private static Report check(Map<String, BudgetPolicy> policies) throws IOException {
    ChainCheck check =
        new ChainCheck().serviceConfig("*", "service-config.json", ConfigFile.bundled().config());
    policies.forEach((service, policy) -> check.policy(service + ".json", policy));
    return check.run(DEADLINE);
  }

  /** Makes requests whose calls to the store take lognormal times, and returns how many failed. */
  private long traffic(VirtualShop shop, long seed, int firstOrder) {
    Random random = new Random(seed);
    long failed = 0;
    for (int request = 0; request < REQUESTS; request++) {
      shop.store
          .clearFaults()
          .inject(VirtualShop.CACHE, delay(random, 3))
          .inject(VirtualShop.QUERY, delay(random, 20))
          .inject(VirtualShop.PAYMENT, delay(random, 10));
      // Three in four ask for a new order, and so miss the cache.
      Reply reply = shop.call(Integer.toString(firstOrder + request * 3 / 4), DEADLINE);
      failed += reply.status().isOk() && reply.card().hasPayment() ? 0 : 1;
    }
    return failed;
  }

  private static Fault delay(Random random, double medianMillis) {
    return Fault.delay(
        Duration.ofNanos((long) (1e6 * medianMillis * Math.exp(0.5 * random.nextGaussian()))));
  }

  @Test
  void theDemosOwnPoliciesPassTheCheck() throws IOException {
    Report report =
        check(
            Map.of(
                "gateway",
                Policies.of("gateway"),
                "orders",
                Policies.of("orders"),
                "store",
                Policies.of("store")));

    assertThat(report.passed()).as(report::toString).isTrue();
  }

  @Test
  void theAdvicePassesTheCheckCutsHardlyAnyHealthyCallAndLeavesTimeToFallBack() throws Exception {
    Advisor advisor = new Advisor();
    try (VirtualShop shop = new VirtualShop(chain, Stack.OBSERVE_ONLY, advisor)) {
      List<Node> services = List.of(shop.gateway, shop.orders, shop.store);
      services.forEach(service -> service.budgets().update(BudgetPolicy.empty()));
      assertThat(traffic(shop, 1, 1)).isZero();

      Map<String, BudgetPolicy> advised = new TreeMap<>();
      services.forEach(
          service ->
              advised.put(
                  service.toString(),
                  BudgetPolicy.parse(advisor.advice(service.toString()).policy().toJson())));
      Report report = check(advised);
      assertThat(report.passed()).as(report::toString).isTrue();

      for (Node service : services) {
        service.budgets().update(advised.get(service.toString()));
        service.budgets().setMode(Mode.ENFORCE);
      }
      chain.waterfall().clear();
      assertThat(traffic(shop, 2, Database.ORDERS / 2)).isLessThan(REQUESTS / 100);
      assertThat(chain.waterfall().rows("orders", Hop.Kind.OUTBOUND))
          .filteredOn(call -> call.verdict().isPresent())
          .hasSizeLessThan(REQUESTS / 100);

      Duration cap =
          advised.get("orders").resolve(Section.OUTBOUND, VirtualShop.CACHE).cap().orElseThrow();
      shop.store.clearFaults().inject(VirtualShop.CACHE, Fault.hang());
      Reply fallback = shop.call("1", DEADLINE);
      assertThat(fallback.detail()).isEqualTo("2 x teapot from the database, paid");
      assertThat(fallback.spent()).isEqualTo(cap).isLessThan(DEADLINE.dividedBy(4));
      chain.sleep(Duration.ZERO); // Lets the cancellation reach the call that hangs.
    }
  }
}
