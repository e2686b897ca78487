package io.deadlinebudget.load.cost;

import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** In-process calls that the server keeps open. Scale 1 is 100 calls, 5 methods and 2 channels. */
final class Backlog implements Traffic {
  private final Queue<StreamObserver<Integer>> unanswered = new ArrayDeque<>();
  private final Queue<Future<Integer>> answers = new ArrayDeque<>();
  private final Link link;
  private int turn;

  Backlog(Stack stack, int scale) throws IOException {
    link = Link.inProcess(stack, 5 * scale, 2 * scale, (id, response) -> unanswered.add(response));
    while (answers.size() < 100 * scale) {
      start();
    }
  }

  @Override
  public Integer call() throws ExecutionException, InterruptedException {
    start();
    Link.ECHO.invoke(1, unanswered.remove());
    return answers.remove().get();
  }

  @Override
  public void close() {
    link.close();
  }

  private void start() {
    answers.add(ClientCalls.futureUnaryCall(link.newCall(turn++ & Integer.MAX_VALUE), 1));
  }
}
