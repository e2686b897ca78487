package io.deadlinebudget.policy;

import static io.deadlinebudget.internal.json.Durations.format;
import static io.deadlinebudget.policy.HopTable.CAP;
import static io.deadlinebudget.policy.HopTable.DEFAULT_TIMEOUT;
import static io.deadlinebudget.policy.HopTable.MINIMUM;

import io.deadlinebudget.internal.json.JsonException;
import io.deadlinebudget.internal.json.Node;
import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.policy.HopTable.Found;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** Finds settings that are each well formed, but that contradict or defeat one another. */
final class PolicyChecks {
  private static final int MAX_WARNINGS = 100;
  private static final List<Section> REQUESTS = List.of(Section.INBOUND, Section.ENTRIES);

  private final SettingTree policy;

  PolicyChecks(SettingTree policy) {
    this.policy = policy;
  }

  /**
   * Throws a {@link JsonException} for a fault that no other policy can mend. A minimum that only
   * falls through to a lower cap is not one: the code may give that name a cap of its own.
   */
  void refuseBadValues() {
    refuseFirst(
        each(
            List.of(Section.values()),
            (table, name) ->
                table.own(name).has(CAP) && table.own(name).has(MINIMUM)
                    ? minimumAboveCap(table, name)
                    : Stream.empty()));
    SettingTree admission = policy.child("admission");
    for (String name : admission.values().keySet()) {
      PolicyReader.checked(
          new Node("$.admission." + Printable.text(name), null),
          () -> PolicyValues.admission(admission.child(name)));
    }
    PolicyReader.checked(
        new Node("$.retryBudget", null),
        () -> PolicyValues.retryBudget(policy.child("retryBudget")));
  }

  /** Throws a {@link JsonException} unless a service can run with the policy as it stands. */
  void refuseContradictions() {
    refuseBadValues();
    refuseFirst(each(List.of(Section.values()), PolicyChecks::minimumAboveCap));
    // A name's admission is a limit of its own, so a guess would take it out of the wider one.
    SettingTree admission = policy.child("admission");
    for (String name : admission.values().keySet()) {
      if (!admission.child(name).has("concurrency")) {
        throw new JsonException(
            "$.admission." + Printable.text(name),
            "has no concurrency, which admission does not take from a wider name; write a number,"
                + " \"adaptive\" or \"none\"");
      }
    }
  }

  List<Warning> warnings() {
    return Stream.of(
            each(List.of(Section.values()), PolicyChecks::minimumAboveCap),
            each(List.of(Section.values()), PolicyChecks::defeatedDefaultTimeout),
            each(REQUESTS, this::reserveTakesAll),
            minimumsThatNoRequestHas(),
            settingsOfNoAdmission())
        .reduce(Stream.empty(), Stream::concat)
        .distinct()
        .limit(MAX_WARNINGS)
        .toList();
  }

  private static Stream<Warning> minimumAboveCap(HopTable table, String name) {
    // Queueing leaves an inbound call a little less than its cap, so equal values refuse it too.
    boolean inbound = table.section() == Section.INBOUND;
    return compare(
        table.findTime(name, MINIMUM),
        table.findTime(name, CAP),
        !inbound,
        "the minimum of %s is not below the cap of %s at %s, so no call could start; lower the"
            + " minimum or raise the cap");
  }

  private static Stream<Warning> defeatedDefaultTimeout(HopTable table, String name) {
    Optional<Found<Duration>> timeout = table.findTime(name, DEFAULT_TIMEOUT);
    return Stream.concat(
        compare(
            table.findTime(name, MINIMUM),
            timeout,
            true,
            "the minimum of %s is above the default timeout of %s at %s, so every call without a"
                + " deadline is refused; lower the minimum or raise the default timeout"),
        compare(
            timeout.filter(found -> table.own(name).has(DEFAULT_TIMEOUT)),
            table.findTime(name, CAP),
            true,
            "the default timeout of %s is cut to the cap of %s at %s; lower it or raise the cap"));
  }

  private Stream<Warning> reserveTakesAll(HopTable table, String name) {
    Optional<Found<Duration>> least =
        policy.get("reserve", Reserve.class).map(set -> new Found<>(set.atLeast, "$.reserve"));
    return Stream.of(CAP, DEFAULT_TIMEOUT)
        .flatMap(
            limit ->
                compare(
                    least,
                    table.findTime(name, limit),
                    false,
                    "the reserve of %s takes all of the %s at %s, so such a request can call"
                        + " nothing; lower the reserve or raise that limit"));
  }

  /** Compares with the largest cap, because a policy need not say which method makes which call. */
  private Stream<Warning> minimumsThatNoRequestHas() {
    List<Optional<Found<Duration>>> caps =
        each(REQUESTS, (table, name) -> Stream.of(table.findTime(name, CAP))).toList();
    boolean allCapped = new HopTable(policy, Section.INBOUND).findTime("*", CAP).isPresent();
    if (allCapped && caps.contains(Optional.empty())) {
      return Stream.empty();
    }
    Reserve reserve = policy.get("reserve", Reserve.class).orElse(Reserve.fraction(0.10));
    Optional<Found<Duration>> mostLeft =
        caps.stream()
            .flatMap(Optional::stream)
            .max(Comparator.comparing(Found::value))
            .map(cap -> new Found<>(cap.value().minus(reserve.of(cap.value())), cap.path()));
    return each(
        List.of(Section.OUTBOUND, Section.SCOPES),
        (table, name) ->
            compare(
                table.findTime(name, MINIMUM),
                mostLeft,
                true,
                "the minimum of %s is above the %s that the cap at %s leaves after the reserve, so"
                    + " no capped request can start this; lower the minimum or raise the cap"));
  }

  private Stream<Warning> settingsOfNoAdmission() {
    SettingTree all = policy.child("admission");
    return all.values().keySet().stream()
        .filter(name -> all.child(name).values().size() > 1)
        .filter(name -> PolicyValues.admission(all.child(name)).isNone())
        .map(
            name ->
                new Warning(
                    "$.admission." + Printable.text(name),
                    "the concurrency is \"none\", so the other settings here do nothing"));
  }

  /** Warns at the first time unless it is below the second, or may equal it and does. */
  private static Stream<Warning> compare(
      Optional<Found<Duration>> time,
      Optional<Found<Duration>> limit,
      boolean mayEqual,
      String message) {
    if (time.isEmpty() || limit.isEmpty()) {
      return Stream.empty();
    }
    int order = time.get().value().compareTo(limit.get().value());
    if (order < 0 || (order == 0 && mayEqual)) {
      return Stream.empty();
    }
    Object[] values = {format(time.get().value()), format(limit.get().value()), limit.get().path()};
    return Stream.of(new Warning(time.get().path(), message.formatted(values)));
  }

  private <T> Stream<T> each(
      List<Section> sections, BiFunction<HopTable, String, Stream<T>> check) {
    return sections.stream()
        .map(section -> new HopTable(policy, section))
        .flatMap(table -> table.names().stream().flatMap(name -> check.apply(table, name)));
  }

  private static void refuseFirst(Stream<Warning> faults) {
    faults
        .findFirst()
        .ifPresent(
            fault -> {
              throw new JsonException(fault.path(), fault.message());
            });
  }
}
