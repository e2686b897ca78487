package io.deadlinebudget.load.cost;

import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Calls through links that take {@link Turns} of one iteration, because two JVMs, or two minutes,
 * differ by more than the library costs.
 *
 * <p>All links share one server thread and one client thread. On gRPC's default event loops, the
 * threads that a link happens to get move its speed by a quarter.
 */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class DuelBenchmark {
  @Param public Duel duel;

  private final EventLoopGroup serverLoop = oneThread();
  private final EventLoopGroup clientLoop = oneThread();
  private final List<Traffic> sides = new ArrayList<>();
  private Traffic current;
  private int iterations;

  @Setup
  public void open() throws IOException {
    for (Stack stack : List.of(duel.peer(), duel.ours(), duel.peer())) {
      sides.add(
          switch (duel) {
            case NETTY -> new Pipeline(Link.netty(stack, 1, serverLoop, clientLoop));
            case STEERING_SMALL -> new Pipeline(Link.netty(stack, 3, serverLoop, clientLoop));
            case STEERING_LARGE -> new Pipeline(Link.netty(stack, 300, serverLoop, clientLoop));
            case RETRIES -> new Pipeline(Link.inProcess(stack, 1, 1, Link.ECHO));
            case SCALE_SMALL -> new Backlog(stack, 1);
            case SCALE_LARGE -> new Backlog(stack, 10);
          });
    }
  }

  @Setup(Level.Iteration)
  public void takeTurn() {
    current = sides.get(iterations++ % sides.size());
  }

  @TearDown
  @SuppressWarnings("FutureReturnValueIgnored") // The threads end by themselves.
  public void close() {
    sides.forEach(Traffic::close);
    serverLoop.shutdownGracefully();
    clientLoop.shutdownGracefully();
  }

  @Benchmark
  public Integer call() throws ExecutionException, InterruptedException {
    return current.call();
  }

  private static EventLoopGroup oneThread() {
    return new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  }
}
