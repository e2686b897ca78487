package io.deadlinebudget.load.contender;

import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.conditions.Policy;
import java.util.List;
import java.util.Map;

/**
 * The columns of the scoreboard. Each has one configuration for all rows, as a service has in
 * production, where nobody knows what will go wrong next.
 *
 * <p>A limiter and outlier detection leave retries to gRPC, so both get them with the throttle.
 * Without retries they would lose every row of errors for a reason that is not their own.
 */
public final class Lineup {
  /** What the application asks of every contender but stock gRPC, which makes one attempt. */
  public static final Policy POLICY = Policy.retries(5, 100);

  private static final Map<String, ?> RETRIES =
      Configs.join(Configs.ROUND_ROBIN, Configs.of(POLICY));
  private static final Map<String, ?> THROTTLED = Configs.join(RETRIES, Configs.TUNED_THROTTLE);

  public static final Contender LIBRARY =
      new Contender("library", Library.NAME, Library::everythingOn);

  /** A second copy of the library. How far the two differ is the noise of the method. */
  public static final Contender CONTROL =
      new Contender("control", Library.NAME + ", as a control", Library::everythingOn);

  public static final List<Contender> PEERS =
      List.of(
          new Contender("stock", "Stock gRPC", place -> new Native(Configs.ROUND_ROBIN)),
          new Contender("native", "Native retry", place -> new Native(RETRIES)),
          new Contender("throttled", "Throttled retry", place -> new Native(THROTTLED)),
          new Contender(
              "netflix",
              "Netflix limiter",
              place -> new NetflixPartitions(place, Netflix.vegas(), THROTTLED)),
          new Contender(
              "outlier",
              "Outlier detection",
              place -> new Native(Configs.join(THROTTLED, Configs.OUTLIER_DETECTION))),
          new Contender("resilience4j", "resilience4j", place -> new Resilience4jBreaker(POLICY)));

  private Lineup() {}
}
