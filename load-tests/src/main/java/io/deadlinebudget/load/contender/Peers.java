package io.deadlinebudget.load.contender;

import com.netflix.concurrency.limits.limit.FixedLimit;
import io.deadlinebudget.load.chain.Contender;
import java.util.Map;

/** What people use without the library. */
public final class Peers {
  /** It makes one attempt and admits everything. */
  public static final Contender STOCK = new Contender("stock", "Stock gRPC", Native::new);

  public static final Contender NATIVE = given("native", "Native, no throttle", Map.of());

  /** Throttled as in the example in gRFC A6. */
  public static final Contender THROTTLE_A6 =
      given("throttle-10", "Native, throttle 10 and 0.1", Configs.throttle(10, 0.1));

  public static final Contender THROTTLE_TUNED =
      given("throttle-100", "Native, throttle 100 and 0.4", Configs.TUNED_THROTTLE);

  public static final Contender ROUND_ROBIN =
      given("round-robin", "round_robin", Configs.ROUND_ROBIN);

  public static final Contender OUTLIER_DETECTION =
      given("outlier", "Outlier detection, tuned", Configs.OUTLIER_DETECTION);

  public static final Contender LEAST_REQUEST =
      given("least-request", "least_request", Configs.LEAST_REQUEST);

  public static final Contender NETFLIX =
      new Contender("netflix", "Netflix concurrency-limits", Netflix::new);

  public static final Contender NETFLIX_PARTITIONS =
      new Contender(
          "partitions",
          "Netflix, with partitions",
          place -> new NetflixPartitions(place, Netflix.vegas()));

  public static final Contender NETFLIX_FIXED_PARTITIONS =
      new Contender(
          "partitions-told",
          "Netflix, with partitions, told the concurrency",
          place ->
              new NetflixPartitions(place, FixedLimit.of(place.conditions().pool().workers())));

  public static final Contender RESILIENCE4J =
      new Contender("resilience4j", "resilience4j", Resilience4j::new);

  private Peers() {}

  private static Contender given(String id, String name, Map<String, ?> settings) {
    return new Contender(id, name, place -> new Native(place, settings));
  }
}
