package io.deadlinebudget.load.contender;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.load.chain.Contender;
import io.deadlinebudget.load.chain.Contender.Role;
import io.deadlinebudget.load.chain.Contender.Setup;
import io.deadlinebudget.policy.Admission;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The library at every place in the chain, with its defaults. Only the leaf has admission. */
public final class Library {
  /** Starts the name of each of its setups. */
  public static final String NAME = "Deadline Budget";

  public static final Contender ADAPTIVE =
      new Contender(
          NAME + ", adaptive", (role, workload) -> setup(role, Admission.adaptive(), null));

  public static final Contender TOLD =
      new Contender(
          NAME + ", told the concurrency",
          (role, workload) -> setup(role, Admission.concurrency(workload.workers()), null));

  public static final Contender RETRIES =
      new Contender(NAME + ", retries", (role, workload) -> setup(role, null, Configs.retries()));

  public static final Contender TIMED_RETRIES =
      new Contender(
          NAME + ", timed retries", (role, workload) -> setup(role, null, Configs.timedRetries()));

  public static final Contender ADAPTIVE_TIMED_RETRIES =
      new Contender(
          NAME + ", adaptive and timed retries",
          (role, workload) -> setup(role, Admission.adaptive(), Configs.timedRetries()));

  public static final Contender HEDGING =
      new Contender(
          NAME + ", hedging",
          (role, workload) -> setup(role, null, role == Role.MIDDLE ? Configs.hedging() : null));

  private Library() {}

  private static Setup setup(
      Role role, @Nullable Admission admission, @Nullable Map<String, ?> config) {
    DeadlineBudgets.Builder builder = DeadlineBudgets.builder(role.name());
    if (role == Role.LEAF && admission != null) {
      builder.admission(admission);
    }
    DeadlineBudgets budgets = builder.build();
    return new Setup() {
      @Override
      public void server(ServerBuilder<?> server) {
        budgets.configure(server);
      }

      @Override
      public void channel(ManagedChannelBuilder<?> channel) {
        if (config == null) {
          budgets.configure(channel);
        } else {
          budgets.configure(channel, ServiceConfig.parse(config));
        }
      }
    };
  }
}
