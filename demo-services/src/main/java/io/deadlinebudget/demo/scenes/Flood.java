package io.deadlinebudget.demo.scenes;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.demo.shop.Order;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.Channel;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * A fixed number of queries sent to the store at a fixed rate, whether or not it keeps up.
 *
 * @param answers in the order of sending
 */
record Flood(List<Answer> answers) {
  private static final int CALLS = 300;
  private static final Duration GAP = Duration.ofMillis(5);

  record Answer(boolean ok, Duration spent) {}

  /** Returns when every call has ended, which is by its deadline. */
  static Flood send(Channel store, Duration deadline) {
    List<CompletableFuture<Answer>> pending = new ArrayList<>();
    long start = System.nanoTime();
    for (int i = 0; i < CALLS; i++) {
      long due = start + i * GAP.toNanos();
      while (due - System.nanoTime() > 0) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      pending.add(query(store, Integer.toString(i + 1), deadline));
    }
    return new Flood(pending.stream().map(CompletableFuture::join).toList());
  }

  /** Returns the calls that were sent once the queue had had time to build up. */
  Flood secondHalf() {
    return new Flood(answers.subList(answers.size() / 2, answers.size()));
  }

  long successes() {
    return answers.stream().filter(Answer::ok).count();
  }

  String answered() {
    return successes() + " of " + answers.size();
  }

  /** Returns the median time of the successes or of the failures. */
  String median(boolean ok) {
    List<Duration> times =
        answers.stream().filter(answer -> answer.ok == ok).map(Answer::spent).sorted().toList();
    return times.isEmpty() ? "-" : times.get(times.size() / 2).toMillis() + " ms";
  }

  private static CompletableFuture<Answer> query(Channel store, String id, Duration deadline) {
    CompletableFuture<Answer> answer = new CompletableFuture<>();
    long start = System.nanoTime();
    StoreGrpc.newStub(store)
        .withDeadlineAfter(deadline.toNanos(), NANOSECONDS)
        .query(
            OrderRequest.newBuilder().setId(id).build(),
            new StreamObserver<>() {
              @Override
              public void onNext(Order order) {}

              @Override
              public void onError(Throwable failure) {
                end(false);
              }

              @Override
              public void onCompleted() {
                end(true);
              }

              private void end(boolean ok) {
                answer.complete(new Answer(ok, Duration.ofNanos(System.nanoTime() - start)));
              }
            });
    return answer;
  }
}
