package io.deadlinebudget.load.scenario;

import io.deadlinebudget.load.chain.Contender;

/** One run that is yet to be made. */
public record Trial(Row row, Contender contender, int seed) {}
