package io.deadlinebudget.load.cost;

import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Calls on Netty, 64 at a time. Even iterations are plain and odd ones have the deadline
 * interceptors, because two JVMs, or two minutes, differ by more than the interceptors cost.
 */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class NettyBenchmark {
  private static final int IN_FLIGHT = 64;

  private final Queue<Future<Integer>> answers = new ArrayDeque<>();
  private Link plain;
  private Link deadlines;
  private Link current;
  private int iterations;

  @Setup
  public void open() throws IOException {
    plain = Link.netty(Stack.PLAIN);
    deadlines = Link.netty(Stack.DEADLINES);
  }

  @Setup(Level.Iteration)
  public void takeTurn() {
    current = iterations++ % 2 == 0 ? plain : deadlines;
  }

  @TearDown
  public void close() {
    plain.close();
    deadlines.close();
  }

  @Benchmark
  public Integer call() throws ExecutionException, InterruptedException {
    while (answers.size() < IN_FLIGHT) {
      answers.add(ClientCalls.futureUnaryCall(current.newCall(0), 1));
    }
    return answers.remove().get();
  }
}
