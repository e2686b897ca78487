package io.deadlinebudget.load.scenario;

import java.util.List;
import java.util.stream.Stream;

/** Every scenario that runs on a chain. */
public final class Scenarios {
  public static final List<Scenario> ALL =
      Stream.of(
              List.of(ScoreboardRows.SCENARIO),
              RetryRows.SCENARIOS,
              SteeringRows.SCENARIOS,
              OverloadRows.SCENARIOS,
              PriorityRows.SCENARIOS,
              HarmRows.SCENARIOS)
          .flatMap(List::stream)
          .toList();

  private Scenarios() {}
}
