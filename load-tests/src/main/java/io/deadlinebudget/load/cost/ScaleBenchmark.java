package io.deadlinebudget.load.cost;

import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Starts one in-process call and answers the oldest, so that the number in flight stays the same.
 * Scale 1 is 100 calls in flight, 5 methods and 2 channels.
 */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class ScaleBenchmark {
  @Param({"PLAIN", "DEADLINES_AND_RETRIES"})
  public Stack stack;

  @Param({"1", "10"})
  public int scale;

  private final Queue<StreamObserver<Integer>> unanswered = new ArrayDeque<>();
  private final Queue<Future<Integer>> answers = new ArrayDeque<>();
  private Link link;
  private int turn;

  @Setup
  public void open() throws IOException {
    link = Link.inProcess(stack, 5 * scale, 2 * scale, (id, response) -> unanswered.add(response));
    while (answers.size() < 100 * scale) {
      start();
    }
  }

  @TearDown
  public void close() {
    link.close();
  }

  @Benchmark
  public Integer call() throws ExecutionException, InterruptedException {
    start();
    Link.ECHO.invoke(1, unanswered.remove());
    return answers.remove().get();
  }

  private void start() {
    answers.add(ClientCalls.futureUnaryCall(link.newCall(turn++ & Integer.MAX_VALUE), 1));
  }
}
