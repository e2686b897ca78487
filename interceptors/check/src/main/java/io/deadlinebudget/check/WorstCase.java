package io.deadlinebudget.check;

import static io.deadlinebudget.check.Finding.Kind.DEADLINE_BELOW_MINIMUM;
import static io.deadlinebudget.check.Finding.Kind.NO_BOUND;
import static io.deadlinebudget.check.Finding.Kind.SEQUENCE_CANNOT_FIT;
import static io.deadlinebudget.check.Finding.Severity.ERROR;
import static io.deadlinebudget.check.Finding.Severity.WARNING;
import static io.deadlinebudget.check.Setting.min;
import static io.deadlinebudget.policy.BudgetPolicy.Section.SCOPES;
import static java.time.Duration.ZERO;

import io.deadlinebudget.check.Service.Handler;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Follows one request through the chain in its worst case, and carves each hop's budget as the
 * services do. Every call, and every scope with nothing in it, hangs until a limit ends it, and its
 * handler goes on to the next step. Only first attempts are followed into the callee. All times
 * count from the start of the request.
 *
 * <p>A step needs the time that its limit allows it, as in a {@code Plan}. A limit that is longer
 * than all that the handler has is only a backstop, so such a step needs just its minimum.
 */
final class WorstCase {
  /**
   * The time that a handler or a scope has for its steps.
   *
   * @param deadline what the steps inherit, with the reserve taken off
   * @param cutoff when a caller's attempt timeout cancels the request, which the callee cannot see
   * @param room what a step would have if nothing ran before it
   * @param capped whether a limit further up ends a hang before the entry's deadline does
   */
  private record Window(
      Service service,
      Duration deadline,
      Duration cutoff,
      Duration room,
      boolean capped,
      int depth) {
    Duration leftAt(Duration now) {
      return min(deadline, cutoff).minus(now);
    }

    boolean reaches(Setting limit) {
      return !limit.isAbove(room);
    }
  }

  /** A step that has run, with its limit and whether that came before the end of its window. */
  private record Finished(String name, Duration took, Setting limit, boolean bounded) {}

  /** How far a handler has come, and the longest step on the way: the one to shorten. */
  private record Progress(Duration now, @Nullable Finished longest) {
    Progress after(Finished step) {
      boolean longer = longest == null || step.took.compareTo(longest.took) > 0;
      return new Progress(now.plus(step.took), longer ? step : longest);
    }
  }

  private final Topology topology;
  private final Findings findings;
  private final List<Row> rows = new ArrayList<>();

  private WorstCase(Topology topology, Findings findings) {
    this.topology = topology;
    this.findings = findings;
  }

  /** Returns the hops in the order of a waterfall, and adds what does not fit to the findings. */
  static List<Row> of(Topology topology, Handler entry, Duration deadline, Findings findings) {
    WorstCase walk = new WorstCase(topology, findings);
    Window caller = new Window(entry.service(), deadline, Setting.UNLIMITED, deadline, false, 0);
    if (entry.minimum().isAbove(deadline)) {
      findings.belowMinimum(entry.name(), entry.minimum(), deadline);
      walk.rows.add(new Row(0, entry.service().name + " " + entry.name(), ZERO, deadline, ZERO, 0));
    } else {
      walk.serve(entry, ZERO, caller);
    }
    return walk.rows;
  }

  private void serve(Handler handler, Duration now, Window caller) {
    Service service = handler.service();
    Duration budget = min(caller.deadline.minus(now), handler.cap().time());
    Duration takes = min(budget, caller.cutoff.minus(now));
    rows.add(new Row(caller.depth, service.name + " " + handler.name(), now, budget, takes, 1));
    Duration spendable = budget.minus(service.reserveOf(budget));
    Window window =
        new Window(
            service,
            now.plus(spendable),
            caller.cutoff,
            min(spendable, takes),
            caller.capped,
            caller.depth + 1);
    handler.calls().ifPresent(calls -> run(calls, new Progress(now, null), window));
  }

  private Progress run(Step step, Progress before, Window window) {
    return switch (step.kind()) {
      case CALL -> call(topology.call(window.service, step.name()), before, window);
      case SCOPE -> scope(step, before, window);
      case SEQUENCE -> sequence(step.parts(), before, window);
      case PARALLEL -> parallel(step.parts(), before, window);
    };
  }

  private Progress sequence(List<Step> parts, Progress before, Window window) {
    Progress progress = before;
    for (Step part : parts) {
      progress = run(part, progress, window);
    }
    return progress;
  }

  private Progress parallel(List<Step> parts, Progress before, Window window) {
    Progress latest = before;
    for (Step part : parts) {
      Progress progress = run(part, before, window);
      latest = progress.now.compareTo(latest.now) > 0 ? progress : latest;
    }
    return latest;
  }

  private Progress call(Call call, Progress before, Window window) {
    String name = "-> " + call.method();
    Duration now = before.now;
    Setting limit = call.attemptLimit();
    checkTimeLeft(call.toString(), limit, call.minimum(), before, window);
    if (call.callee().flatMap(Handler::calls).filter(c -> !c.parts().isEmpty()).isEmpty()) {
      checkLeaf(call.toString(), limit, window);
    }
    Duration granted = min(window.deadline.minus(now), call.cap().time());
    Duration usable = min(granted, window.leftAt(now));
    if (!isPositive(usable) || call.minimum().isAbove(granted)) {
      rows.add(new Row(window.depth, name, now, granted, ZERO, 0));
      return before;
    }
    new RetryCheck(call, usable, findings).run();
    Duration takes = min(usable, call.timeFor(call.maxAttempts(), limit.time()));
    rows.add(new Row(window.depth, name, now, granted, takes, call.maxAttempts()));
    Window sent =
        new Window(
            window.service,
            now.plus(granted),
            min(window.cutoff, now.plus(call.attemptTimeout().time())),
            usable,
            window.capped || window.reaches(limit),
            window.depth + 1);
    call.callee().ifPresent(callee -> serve(callee, now, sent));
    return before.after(new Finished(call.toString(), takes, limit, window.reaches(limit)));
  }

  private Progress scope(Step scope, Progress before, Window window) {
    String name = "[" + scope.name() + "]";
    String subject = "the scope " + scope.name() + " in " + window.service.name;
    Duration now = before.now;
    Setting cap = window.service.cap(SCOPES, scope.name());
    Setting minimum = window.service.minimum(SCOPES, scope.name());
    checkTimeLeft(subject, cap, minimum, before, window);
    if (scope.parts().isEmpty()) {
      checkLeaf(subject, cap, window);
    }
    Duration granted = min(window.deadline.minus(now), cap.time());
    Duration usable = min(granted, window.leftAt(now));
    boolean starts = isPositive(usable) && !minimum.isAbove(granted);
    int row = rows.size();
    rows.add(new Row(window.depth, name, now, granted, starts ? usable : ZERO, starts ? 1 : 0));
    if (!starts) {
      return before;
    }
    if (scope.parts().isEmpty()) {
      return before.after(new Finished(subject, usable, cap, window.reaches(cap)));
    }
    Window inner =
        new Window(
            window.service,
            now.plus(granted),
            window.cutoff,
            min(window.room, cap.time()),
            window.capped || window.reaches(cap),
            window.depth + 1);
    // Within a cap that holds in full, what ran before the scope is not to blame for anything.
    boolean ownTime = usable.equals(cap.time());
    Progress after = sequence(scope.parts(), ownTime ? new Progress(now, null) : before, inner);
    Duration took = after.now.minus(now);
    rows.set(row, new Row(window.depth, name, now, granted, took, 1));
    return ownTime ? before.after(new Finished(subject, took, cap, true)) : after;
  }

  /** Reports a step that has less time left than it needs. */
  private void checkTimeLeft(
      String subject, Setting limit, Setting minimum, Progress before, Window window) {
    Duration left = window.leftAt(before.now);
    Setting need = window.reaches(limit) ? Setting.longest(minimum, limit) : minimum;
    if (isPositive(left) && !need.isAbove(left)) {
      return;
    }
    Finished earlier = before.longest;
    if (!isPositive(window.room)) {
      findings.add(
          ERROR,
          DEADLINE_BELOW_MINIMUM,
          new Place(window.service.file, "$.reserve"),
          subject,
          "%s gets no time, because the reserve takes the whole budget; lower the reserve, or give"
              + " the request more time");
      return;
    }
    if (earlier == null || minimum.isAbove(window.room)) {
      findings.belowMinimum(subject, minimum, window.room);
      return;
    }
    boolean promised = isPositive(need.time());
    findings.add(
        earlier.bounded || promised ? ERROR : WARNING,
        earlier.bounded ? SEQUENCE_CANNOT_FIT : NO_BOUND,
        earlier.limit.place(),
        earlier.name,
        "%s can take %s of the %s that there is, so %s gets %s%s; %s",
        earlier.took,
        window.room,
        subject,
        left,
        promised ? " of the " + Text.millis(need.time()) + " in " + need.place() : "",
        earlier.bounded
            ? "lower one of these limits, or give the request more time"
            : "set a shorter limit here");
  }

  private void checkLeaf(String subject, Setting limit, Window window) {
    if (!window.capped && !window.reaches(limit)) {
      findings.add(
          WARNING,
          NO_BOUND,
          limit.place(),
          subject,
          "%s has no limit below the %s that there is, so if it hangs the request waits until its"
              + " deadline; set a shorter limit here, if there is something else to try",
          window.room);
    }
  }

  private static boolean isPositive(Duration time) {
    return time.compareTo(ZERO) > 0;
  }
}
