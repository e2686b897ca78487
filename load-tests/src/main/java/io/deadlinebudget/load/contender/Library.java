package io.deadlinebudget.load.contender;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Contender.Place;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Priority;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import java.util.Map;

/**
 * The library at every place in the chain, with its defaults. It carries out the retry or hedging
 * policy of the conditions. Only the leaf has admission.
 */
public final class Library {
  /** Starts the name of each of its setups. */
  public static final String NAME = "Deadline Budget";

  public static final Contender DEFAULTS =
      new Contender("library", NAME, place -> setup(place, builder(place)));

  public static final Contender NO_CHAIN_STOP =
      new Contender(
          "no-chain-stop",
          NAME + ", without the chain-wide stop",
          place -> setup(place, builder(place).upwardRetryStop(false).downwardRetryStop(false)));

  public static final Contender STEERING =
      new Contender(
          "steering", NAME + ", steering", place -> setup(place, builder(place), Configs.STEERING));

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
    return setup(place, builder, Configs.usualBalancer(place));
  }

  private static Setup setup(
      Place place, DeadlineBudgets.Builder builder, Map<String, ?> balancer) {
    DeadlineBudgets budgets = builder.build();
    Map<String, ?> config = Configs.join(Configs.of(place.policy()), balancer);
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
