package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.contender.Lineup;

/** One run that is yet to be made. */
public record Trial(Row row, Contender contender, int seed) {
  public boolean onScoreboard() {
    return row.contenders().contains(Lineup.LIBRARY);
  }
}
