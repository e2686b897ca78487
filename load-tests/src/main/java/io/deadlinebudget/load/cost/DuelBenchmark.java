package io.deadlinebudget.load.cost;

import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Calls, 64 at a time, through links that take {@link Turns} of one iteration, because two JVMs, or
 * two minutes, differ by more than the library costs.
 *
 * <p>All links share one server thread and one client thread. On gRPC's default event loops, the
 * threads that a link happens to get move its speed by a quarter.
 */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class DuelBenchmark {
  private static final int IN_FLIGHT = 64;

  @Param public Duel duel;

  private final EventLoopGroup serverLoop = oneThread();
  private final EventLoopGroup clientLoop = oneThread();
  private final Queue<Future<Integer>> answers = new ArrayDeque<>();
  private final List<Link> links = new ArrayList<>();
  private Link current;
  private int iterations;

  @Setup
  public void open() throws IOException {
    for (Stack stack : List.of(duel.peer(), duel.ours(), duel.peer())) {
      links.add(
          duel == Duel.NETTY
              ? Link.netty(stack, serverLoop, clientLoop)
              : Link.inProcess(stack, 1, 1, Link.ECHO));
    }
  }

  @Setup(Level.Iteration)
  public void takeTurn() {
    current = links.get(iterations++ % links.size());
  }

  @TearDown
  @SuppressWarnings("FutureReturnValueIgnored") // The threads end by themselves.
  public void close() {
    links.forEach(Link::close);
    serverLoop.shutdownGracefully();
    clientLoop.shutdownGracefully();
  }

  @Benchmark
  public Integer call() throws ExecutionException, InterruptedException {
    while (answers.size() < IN_FLIGHT) {
      answers.add(ClientCalls.futureUnaryCall(current.newCall(0), 1));
    }
    return answers.remove().get();
  }

  private static EventLoopGroup oneThread() {
    return new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  }
}
