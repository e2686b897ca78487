package io.deadlinebudget.load.verdicts;

import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.load.chain.Loopback;
import io.deadlinebudget.load.chain.Wire;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntUnaryOperator;
import javax.sql.DataSource;

/**
 * A gateway, an orders service and a store on Netty, with blocking handlers and default settings.
 * Any thread may call it, and one closes it.
 */
final class HungChain implements AutoCloseable {
  private static final MethodDescriptor<Integer, Integer> METHOD = Wire.methods(1).get(0);
  private static final int HANG_SECONDS = 10;
  private static final long SLOW_ROLLBACK_MILLIS = 100;

  private final Deque<Runnable> toClose = new ArrayDeque<>();
  private final DataSource database;
  private final Reaction reaction;
  private final boolean answersEarly;
  private final Channel gateway;

  /** Unless it {@code answersEarly}, each handler claims its reserve, which turns that off. */
  HungChain(DataSource pool, Reaction reaction, boolean answersEarly) throws IOException {
    this.database = BudgetDataSource.wrap(pool);
    this.reaction = reaction;
    this.answersEarly = answersEarly;
    Server server = serve(DeadlineBudgets.builder("store").build(), this::query);
    for (String name : List.of("orders", "gateway")) {
      DeadlineBudgets budgets = DeadlineBudgets.builder(name).build();
      Channel next = open(budgets.configure(channelTo(server)));
      server = serve(budgets, seconds -> call(next, CallOptions.DEFAULT, seconds));
    }
    gateway = open(channelTo(server));
  }

  /** Makes a call whose query returns at once. */
  void warmUp() {
    call(gateway, CallOptions.DEFAULT, 0);
  }

  /** Calls as a stock client, with a query that hangs. Returns whether the answer is right. */
  boolean answersRightly(Duration deadline) {
    try {
      call(
          gateway,
          CallOptions.DEFAULT.withDeadlineAfter(deadline.toNanos(), TimeUnit.NANOSECONDS),
          HANG_SECONDS);
      return reaction == Reaction.FALLS_BACK;
    } catch (StatusRuntimeException e) {
      return reaction != Reaction.FALLS_BACK
          && Verdict.from(e).map(Verdict::method).orElse("").equals(BudgetDataSource.QUERY);
    }
  }

  @Override
  public void close() {
    toClose.forEach(Runnable::run);
  }

  private int query(int seconds) {
    try (Connection connection = database.getConnection()) {
      connection.setAutoCommit(false);
      try (Statement statement = connection.createStatement()) {
        statement.execute("SELECT pg_sleep(" + seconds + ")");
      } finally {
        if (reaction == Reaction.FAILS_SLOWLY && seconds > 0) {
          Thread.sleep(SLOW_ROLLBACK_MILLIS);
        }
        connection.rollback();
      }
    } catch (SQLException | InterruptedException e) {
      if (reaction != Reaction.FALLS_BACK) {
        throw new IllegalStateException(e);
      }
    }
    return seconds;
  }

  private static int call(Channel channel, CallOptions options, int seconds) {
    return ClientCalls.blockingUnaryCall(channel, METHOD, options, seconds);
  }

  private Server serve(DeadlineBudgets budgets, IntUnaryOperator handler) throws IOException {
    Server server =
        budgets
            .configure(NettyServerBuilder.forAddress(Loopback.address(0)))
            .addService(
                Wire.service(
                    List.of(METHOD),
                    (seconds, response) -> {
                      try {
                        if (!answersEarly) {
                          Budget.current().spendReserve("all").close();
                        }
                        response.onNext(handler.applyAsInt(seconds));
                        response.onCompleted();
                      } catch (RuntimeException e) {
                        response.onError(e);
                      }
                    }))
            .build()
            .start();
    toClose.push(server::shutdownNow);
    return server;
  }

  private static NettyChannelBuilder channelTo(Server server) {
    return NettyChannelBuilder.forAddress(Loopback.address(server.getPort())).usePlaintext();
  }

  private Channel open(ManagedChannelBuilder<?> builder) {
    ManagedChannel channel = builder.build();
    toClose.push(channel::shutdownNow);
    return channel;
  }
}
