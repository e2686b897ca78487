package io.deadlinebudget.load.scenario;

import static io.deadlinebudget.load.scenario.Check.Side.AT_LEAST;
import static io.deadlinebudget.load.scenario.Check.Side.AT_MOST;
import static io.deadlinebudget.load.scenario.Check.Side.BELOW;

import io.deadlinebudget.load.cost.Costs;
import io.deadlinebudget.load.cost.Duel;
import io.deadlinebudget.load.cost.Stack;
import java.util.List;
import java.util.stream.Stream;

/** What a call may cost. */
public final class CostTargets {
  private static final String RATIO = "%.3f";
  private static final String BYTES = "%.0f B";
  private static final String COUNT = "%.0f";

  private CostTargets() {}

  /** Holds the costs to their targets, but for those that have not been measured. */
  public static List<Check> check(Costs costs) {
    String deadlines = "Deadline interceptors";
    String wrapper = "Retry wrapper";
    String scale = "Ten times the calls in flight, methods and channels";
    String admission = "Adaptive admission, not engaged";
    String waits = "Waits for a lock of the library";
    String overRoundRobin = "Throughput on Netty over round_robin's";
    double admissionAdds = costs.addedBytes(Stack.ADMISSION) - costs.addedBytes(Stack.DEADLINES);
    double fleetGrowth = costs.ratio(Duel.STEERING_SMALL) / costs.ratio(Duel.STEERING_LARGE);
    return Stream.of(
            new Check(
                deadlines, "Bytes added", costs.addedBytes(Stack.DEADLINES), AT_MOST, 600, BYTES),
            new Check(
                deadlines,
                "Throughput on Netty over plain",
                costs.ratio(Duel.NETTY),
                AT_LEAST,
                0.95,
                RATIO),
            new Check(
                wrapper, "Bytes added", costs.addedBytes(Stack.RETRY_WRAPPER), AT_MOST, 800, BYTES),
            new Check(
                wrapper,
                "Bytes added, against native retry",
                costs.addedBytes(Stack.RETRY_WRAPPER),
                BELOW,
                costs.addedBytes(Stack.NATIVE_RETRY),
                BYTES),
            new Check(
                wrapper,
                "Time over native retry's",
                1 / costs.ratio(Duel.RETRIES),
                AT_MOST,
                1,
                RATIO),
            new Check(
                "Deadline interceptors and retry wrapper",
                "In-process throughput over plain",
                costs.ratio(Duel.SCALE_SMALL),
                AT_LEAST,
                0.75,
                RATIO),
            new Check(scale, "Growth of bytes", costs.bytesGrowth(), AT_MOST, 1.05, RATIO),
            new Check(
                scale, "Growth of time, over plain's", costs.timeGrowth(), AT_MOST, 1.15, RATIO),
            new Check(
                "Admission off",
                waits,
                costs.lockWaits(Stack.DEADLINES_AND_RETRIES),
                AT_MOST,
                0,
                COUNT),
            new Check(admission, waits, costs.lockWaits(Stack.ADMISSION), AT_MOST, 0, COUNT),
            new Check(
                admission, "Bytes added to the interceptors'", admissionAdds, AT_MOST, 255, BYTES),
            new Check(
                "Steering, 3 replicas",
                overRoundRobin,
                costs.ratio(Duel.STEERING_SMALL),
                AT_LEAST,
                0.95,
                RATIO),
            new Check(
                "Steering, 300 replicas",
                overRoundRobin,
                costs.ratio(Duel.STEERING_LARGE),
                AT_LEAST,
                0.95,
                RATIO),
            new Check(
                "Steering, 3 to 300 replicas",
                "Growth of time, over round_robin's",
                fleetGrowth,
                AT_MOST,
                1.15,
                RATIO))
        .filter(check -> !Double.isNaN(check.measured()))
        .toList();
  }
}
