package io.deadlinebudget.internal.admission;

import io.deadlinebudget.internal.admission.Suspicion.Sign;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The adaptive limits of a service. Methods whose backlogs grow at the same time probably wait for
 * the same thing, where no limit on one of them alone would show an effect, so they are tried under
 * one limit. A method with no backlog of its own is never limited. Not thread-safe.
 */
final class Bottlenecks {
  /** An early backlog counts for this share of the method's patience. */
  private static final double FRESH = 0.25;

  private record Seen(SharedLimit shared, Suspicion suspicion, long at) {}

  private final List<Bottleneck> all = new ArrayList<>();
  private final Map<MethodLoad, Seen> earlyBacklogs = new LinkedHashMap<>();

  List<Bottleneck> all() {
    return all;
  }

  /** Acts on a suspicion about a method that has no limit. */
  void suspect(MethodLoad method, SharedLimit shared, Suspicion suspicion, long now) {
    if (suspicion.sign() == Sign.EARLY_BACKLOG
        && all.stream().noneMatch(other -> other.shared.equals(shared) && other.isInTrouble(now))) {
      earlyBacklogs.put(method, new Seen(shared, suspicion, now));
      return;
    }
    Map<MethodLoad, Suspicion> members = new LinkedHashMap<>();
    members.put(method, suspicion);
    if (suspicion.sign() != Sign.COLLAPSE) {
      for (Bottleneck other : all) {
        if (other.shared.equals(shared) && other.isInTrouble(now)) {
          other.methods.forEach(member -> members.put(member, member.suspicion()));
          other.methods.clear();
        }
      }
      earlyBacklogs.forEach(
          (other, seen) -> {
            if (other.bottleneck == null
                && seen.shared.equals(shared)
                && now - seen.at < FRESH * seen.suspicion.patience()) {
              members.putIfAbsent(other, seen.suspicion);
            }
          });
      earlyBacklogs.clear();
    }
    Bottleneck bottleneck =
        new Bottleneck(
            shared, members.values().stream().reduce(Suspicion::plus).orElseThrow(), now);
    members.forEach((member, own) -> member.join(bottleneck, own));
    all.add(bottleneck);
  }

  /**
   * Returns a limit's share of the calls in flight under all limits, any of which may share a pool.
   */
  double shareOf(Bottleneck bottleneck) {
    double others = 0;
    for (Bottleneck other : all) {
      others +=
          !other.equals(bottleneck) && other.limit.phase() == AdaptiveLimit.Phase.PROVEN
              ? other.inFlight()
              : 0;
    }
    return bottleneck.limit.limit() / (bottleneck.limit.limit() + others);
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
