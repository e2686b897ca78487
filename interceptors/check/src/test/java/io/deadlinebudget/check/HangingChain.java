package io.deadlinebudget.check;

import static io.deadlinebudget.policy.BudgetPolicy.Section.INBOUND;
import static io.deadlinebudget.policy.BudgetPolicy.Section.OUTBOUND;
import static io.deadlinebudget.policy.BudgetPolicy.Section.SCOPES;

import io.deadlinebudget.Budget;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.testing.Chain;
import io.deadlinebudget.testing.Node;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Context;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Three services with random policies and calls. Each handler takes its steps whatever their
 * outcome, and never closes its call. Every step has a name of its own, and a minimum.
 */
final class HangingChain {
  private static final int SERVICES = 3;
  private static final int LONGEST_CAP_MILLIS = 400;
  private static final String ENTRY = "t.S0/Entry";

  private final SplittableRandom random;
  private final BudgetPolicy[] policies = new BudgetPolicy[SERVICES];
  private final Duration deadline;
  private int names;

  HangingChain(int seed) {
    random = new SplittableRandom(seed);
    deadline = millis(300, 900);
    Arrays.setAll(policies, level -> BudgetPolicy.empty().withReserve(reserve()));
    serve(0, ENTRY);
  }

  Report check() {
    ChainCheck check = new ChainCheck();
    for (int level = 0; level < SERVICES; level++) {
      check.policy("s" + level, policies[level]);
    }
    return check.run(ENTRY, deadline);
  }

  Run runOn(Chain chain) {
    return new Run(chain);
  }

  private Reserve reserve() {
    return random.nextBoolean()
        ? Reserve.fixed(millis(1, 15))
        : Reserve.fraction(random.nextDouble(0.05, 0.2));
  }

  private void serve(int level, String method) {
    limit(level, INBOUND, method, level > 0 && random.nextInt(4) == 0, level);
    if (level == 0 || random.nextBoolean()) {
      List<Step> steps = steps(level, 0);
      policies[level] = policies[level].withCalls(INBOUND, method, steps);
    }
  }

  private List<Step> steps(int level, int nesting) {
    return Stream.generate(() -> step(level, nesting)).limit(random.nextInt(1, 3)).toList();
  }

  private Step step(int level, int nesting) {
    int choice = random.nextInt(nesting < 2 ? 8 : 5);
    boolean capped = random.nextInt(6) > 0;
    if (choice < 4 && level < SERVICES - 1) {
      String method = "t.S" + (level + 1) + "/M" + names++;
      limit(level, OUTBOUND, method, capped, level + 1);
      serve(level + 1, method);
      return Step.call(method);
    }
    if (choice < 6) {
      String name = "scope" + names++;
      limit(level, SCOPES, name, capped, level + 1);
      return Step.scope(name, choice == 5 ? steps(level, nesting + 1) : List.of());
    }
    List<Step> parts = steps(level, nesting + 1);
    return choice == 6 ? Step.parallel(parts) : Step.sequence(parts);
  }

  private void limit(int level, Section section, String name, boolean capped, int depth) {
    HopPolicy hop = HopPolicy.defaults().withMinimum(millis(1, random.nextInt(10) == 0 ? 20 : 3));
    hop = capped ? hop.withCap(millis(20, LONGEST_CAP_MILLIS / depth)) : hop;
    policies[level] = policies[level].withHop(section, name, hop);
  }

  /** A random time to the microsecond, so that two limits are hardly ever equal. */
  private Duration millis(int least, int most) {
    return Duration.ofNanos(1000L * random.nextInt(least * 1000, most * 1000));
  }

  /** One request through the real interceptors. */
  final class Run {
    final Map<String, Duration> starts = new ConcurrentHashMap<>();
    final Map<String, Duration> times = new ConcurrentHashMap<>();

    /** The steps that were refused, or cut before a cap that they had room for at the start. */
    final Set<String> starved = ConcurrentHashMap.newKeySet();

    private final Chain chain;
    private final Channel[] channels = new Channel[SERVICES];

    private Run(Chain chain) {
      this.chain = chain;
      Node next = null;
      for (int i = SERVICES - 1; i >= 0; i--) {
        int level = i;
        Node node = chain.service("s" + level, settings -> settings.policy(policies[level]));
        Map<String, Consumer<StreamObserver<String>>> handlers = new HashMap<>();
        for (String method : policies[level].hops(INBOUND).keySet()) {
          Optional<Step> calls = policies[level].calls(INBOUND, method);
          handlers.put(
              method,
              out -> {
                calls.ifPresent(all -> take(level, all, spendable()));
                // The library answers early for a silent handler, which is not the worst case.
                out.onNext("");
              });
        }
        channels[level] = next == null ? null : node.channelTo(next);
        next = node.serve(Fixtures.serving("t.S" + level, handlers));
      }
      Fixtures.call(
          next.channel(), ENTRY, CallOptions.DEFAULT.withDeadline(chain.deadlineAfter(deadline)));
      chain.sleep(deadline);
    }

    private void take(int level, Step step, Duration room) {
      switch (step.kind()) {
        case SEQUENCE -> step.parts().forEach(part -> take(level, part, room));
        case PARALLEL -> {
          Executor executor = Context.currentContextExecutor(chain.executor());
          step.parts().stream()
              .map(part -> CompletableFuture.runAsync(() -> take(level, part, room), executor))
              .toList()
              .forEach(CompletableFuture::join);
        }
        case CALL -> call(level, step.name(), room);
        case SCOPE -> scope(level, step, room);
      }
    }

    private void call(int level, String method, Duration room) {
      Duration start = chain.elapsed();
      Fixtures.call(channels[level], method, CallOptions.DEFAULT);
      Duration took = chain.elapsed().minus(start);
      Optional<Duration> cap =
          Stream.of(
                  policies[level].resolve(OUTBOUND, method),
                  policies[level + 1].resolve(INBOUND, method))
              .flatMap(hop -> hop.cap().stream())
              .min(Comparator.naturalOrder());
      note("-> " + method, start, took, cap, room);
    }

    private void scope(int level, Step step, Duration room) {
      Duration start = chain.elapsed();
      Duration granted = Duration.ZERO;
      // The scope's limits come from the policy alone.
      try (Budget.Scope scope = Budget.current().open(step.name(), HopPolicy.defaults())) {
        granted = spendable();
        Duration inner = Setting.min(room, cap(level, step).orElse(room));
        step.parts().forEach(part -> take(level, part, inner));
        chain.sleep(step.parts().isEmpty() ? granted : Duration.ZERO);
      } catch (StatusRuntimeException refused) {
        // The handler goes on, as it would to a fallback.
      }
      note("[" + step.name() + "]", start, granted, cap(level, step), room);
    }

    private Optional<Duration> cap(int level, Step scope) {
      return policies[level].resolve(SCOPES, scope.name()).cap();
    }

    private void note(
        String step, Duration start, Duration had, Optional<Duration> cap, Duration room) {
      starts.put(step, start);
      times.put(step, chain.elapsed().minus(start));
      if (had.isZero()
          || cap.filter(c -> c.compareTo(room) <= 0 && had.compareTo(c) < 0).isPresent()) {
        starved.add(step);
      }
    }

    private static Duration spendable() {
      return Budget.current().spendable().orElseThrow();
    }
  }
}
