package io.deadlinebudget.load.chain;

import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;

/** One way to set the chain up. */
public record Contender(String name, Factory factory) {

  /** The places in the chain, in the order of a request. */
  public enum Role {
    CALLER,
    GATEWAY,
    MIDDLE,
    LEAF
  }

  /** Makes fresh state for each place in each run. */
  public interface Factory {
    Setup at(Role role, Workload workload);
  }

  /** What a contender does at one place. The caller has no server, and the leaf no channel. */
  public interface Setup {
    /** Leaves gRPC as it comes. */
    Setup STOCK = new Setup() {};

    default void server(ServerBuilder<?> server) {}

    default void channel(ManagedChannelBuilder<?> channel) {}

    default Caller around(Caller caller) {
      return caller;
    }
  }
}
