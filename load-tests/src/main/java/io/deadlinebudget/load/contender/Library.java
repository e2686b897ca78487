package io.deadlinebudget.load.contender;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Policy;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import java.util.Map;

/**
 * The library at every place in the chain, with its defaults. It carries out the retry or hedging
 * policy of the conditions. Unless a setup says otherwise, only the leaf has admission.
 */
public final class Library {
  /** Starts the name of each of its setups. */
  static final String NAME = "Deadline Budget";

  public static final Contender DEFAULTS =
      new Contender("library", NAME, place -> setup(place, builder(place)));

  public static final Contender STEERING =
      new Contender(
          "steering",
          NAME + ", steering",
          place -> setup(builder(place), place.policy(), Configs.STEERING));

  public static final Contender STEERING_ALONE =
      new Contender(
          "steering-alone",
          NAME + ", steering on a stock channel",
          place -> new Native(place, Configs.STEERING));

  public static final Contender ADAPTIVE =
      new Contender(
          "adaptive", NAME + ", adaptive", place -> admitting(place, Admission.adaptive()));

  public static final Contender TOLD =
      new Contender(
          "told",
          NAME + ", told the concurrency",
          place -> admitting(place, Admission.concurrency(place.conditions().pool().workers())));

  private Library() {}

  /** The scoreboard's setup: retries and steering on every channel, admission on every server. */
  static Setup everythingOn(Place place) {
    return setup(builder(place).admission(Admission.adaptive()), Lineup.POLICY, Configs.STEERING);
  }

  private static DeadlineBudgets.Builder builder(Place place) {
    DeadlineBudgets.Builder builder = DeadlineBudgets.builder(place.name());
    Flow.Sender sender = place.sender();
    return sender == null || sender.priority() == Priority.NORMAL
        ? builder
        : builder.outbound(HopPolicy.defaults().withPriority(sender.priority()));
  }

  private static Setup admitting(Place place, Admission admission) {
    return setup(place, place.isLeaf() ? builder(place).admission(admission) : builder(place));
  }

  private static Setup setup(Place place, DeadlineBudgets.Builder builder) {
    return setup(builder, place.policy(), Configs.usualBalancer(place));
  }

  private static Setup setup(
      DeadlineBudgets.Builder builder, Policy policy, Map<String, ?> balancer) {
    DeadlineBudgets budgets = builder.build();
    Map<String, ?> config = Configs.join(Configs.of(policy), balancer);
    return new Setup() {
      @Override
      public void server(ServerBuilder<?> server) {
        budgets.configure(server);
      }

      @Override
      public ManagedChannel channel(ManagedChannelBuilder<?> channel) {
        return budgets.wrap(channel, ServiceConfig.parse(config)).build();
      }
    };
  }
}
