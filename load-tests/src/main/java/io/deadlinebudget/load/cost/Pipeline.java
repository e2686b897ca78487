package io.deadlinebudget.load.cost;

import io.grpc.stub.ClientCalls;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Calls that are answered as soon as they arrive, 64 at a time. */
final class Pipeline implements Traffic {
  private static final int IN_FLIGHT = 64;

  private final Queue<Future<Integer>> answers = new ArrayDeque<>();
  private final Link link;

  Pipeline(Link link) {
    this.link = link;
  }

  @Override
  public Integer call() throws ExecutionException, InterruptedException {
    while (answers.size() < IN_FLIGHT) {
      answers.add(ClientCalls.futureUnaryCall(link.newCall(0), 1));
    }
    return answers.remove().get();
  }

  @Override
  public void close() {
    link.close();
  }
}
