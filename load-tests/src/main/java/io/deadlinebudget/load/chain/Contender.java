package io.deadlinebudget.load.chain;

import io.deadlinebudget.load.conditions.Conditions;
import io.deadlinebudget.load.conditions.Flow;
import io.deadlinebudget.load.conditions.Policy;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import org.jspecify.annotations.Nullable;

/**
 * One way to set the chain up.
 *
 * @param id what {@code --contender} takes
 */
public record Contender(String id, String name, Factory factory) {
  /** Makes fresh state for each client, relay and replica of each run. */
  public interface Factory {
    Setup at(Place place);
  }

  /**
   * A place in the chain.
   *
   * @param hopsToLeaf 0 for a replica of the leaf, 1 for whoever calls it, and so on
   * @param sender whose client this is, or null at a server
   */
  public record Place(Conditions conditions, int hopsToLeaf, Flow.@Nullable Sender sender) {
    public String name() {
      if (sender != null) {
        return sender.name();
      }
      return isLeaf() ? "leaf" : "relay-" + hopsToLeaf;
    }

    public boolean isLeaf() {
      return hopsToLeaf == 0;
    }

    /** Returns whether its channel has several replicas to choose from. */
    public boolean balances() {
      return hopsToLeaf == 1 && conditions.topology().replicas() > 1;
    }

    /** Returns the policy for its channel. */
    public Policy policy() {
      return conditions.policy().hedged() && hopsToLeaf > 1 ? Policy.NONE : conditions.policy();
    }
  }

  /** What a contender does at one place. A client has no server, and the leaf no channel. */
  public interface Setup {
    default void server(ServerBuilder<?> server) {}

    ManagedChannel channel(ManagedChannelBuilder<?> channel);

    default Caller around(Caller caller) {
      return caller;
    }
  }
}
