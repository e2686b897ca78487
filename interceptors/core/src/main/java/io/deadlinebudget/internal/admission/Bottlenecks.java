package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Suspicion.Sign;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The adaptive limits of a service. Methods whose backlogs grow at the same time probably wait for
 * the same thing, where no limit on one of them alone would show an effect, so they are tried under
 * one limit. A method that has neither slowed nor missed deadlines is never limited. Not
 * thread-safe.
 */
final class Bottlenecks {
  /** A method counts as slowed for this share of the method's patience. */
  private static final double FRESH = 0.25;

  private record Seen(SharedLimit shared, Suspicion suspicion, long at) {}

  private final List<Bottleneck> all = new ArrayList<>();
  private final Map<MethodLoad, Seen> slowed = new LinkedHashMap<>();

  List<Bottleneck> all() {
    return all;
  }

  /** Acts on a suspicion about a method that has no limit. */
  void suspect(MethodLoad method, SharedLimit shared, Suspicion suspicion, long now) {
    List<Bottleneck> troubled =
        inTrouble(shared, now).stream().filter(other -> suspicion.mayJoin(other.cause)).toList();
    if (suspicion.sign() == Sign.SLOWED && troubled.isEmpty()) {
      if (suspicion.mayShareALimit()) {
        slowed.put(method, new Seen(shared, suspicion, now));
      }
      return;
    }
    Map<MethodLoad, Suspicion> newcomers = new LinkedHashMap<>(Map.of(method, suspicion));
    if (suspicion.mayShareALimit()) {
      slowed.forEach(
          (other, seen) -> {
            if (other.bottleneck == null
                && seen.shared.equals(shared)
                && now - seen.at < FRESH * seen.suspicion.patience()) {
              newcomers.putIfAbsent(other, seen.suspicion);
            }
          });
      slowed.clear();
    }
    combine(shared, newcomers, troubled, now);
  }

  private List<Bottleneck> inTrouble(SharedLimit shared, long now) {
    return all.stream()
        .filter(other -> other.shared.equals(shared) && other.isInTrouble(now))
        .toList();
  }

  private void combine(
      SharedLimit shared,
      Map<MethodLoad, Suspicion> newcomers,
      List<Bottleneck> replaced,
      long now) {
    Suspicion cause =
        Stream.concat(newcomers.values().stream(), replaced.stream().map(Bottleneck::present))
            .reduce(Suspicion::plus)
            .orElseThrow();
    Bottleneck bottleneck = new Bottleneck(shared, cause, now);
    for (Bottleneck old : replaced) {
      old.methods.forEach(method -> method.join(bottleneck, method.member().suspicion, now));
      old.methods.clear();
    }
    newcomers.forEach((method, own) -> method.join(bottleneck, own, now));
    all.add(bottleneck);
  }

  /** Returns the most calls that run under a setting, or -1 if none of its methods has a limit. */
  int limitOf(SharedLimit shared) {
    int permits = shared.running();
    boolean any = false;
    for (Bottleneck bottleneck : all) {
      if (bottleneck.shared.equals(shared)) {
        any = true;
        permits += bottleneck.limit.limit() - bottleneck.inFlight();
      }
    }
    return any ? Math.max(shared.bounds.min(), permits) : -1;
  }
}
