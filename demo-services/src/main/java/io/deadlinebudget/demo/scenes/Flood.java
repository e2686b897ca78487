package io.deadlinebudget.demo.scenes;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.demo.shop.OrderRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.function.Predicate;

/**
 * A fixed number of calls sent at a fixed rate, whether or not the server keeps up.
 *
 * @param answers in the order of sending
 */
record Flood<T>(List<Answer<T>> answers) {
  /** The response is empty if the call failed. */
  record Answer<T>(Optional<T> response, Duration spent) {}

  /** Starts each call with its number, from 0, and returns when all have ended. */
  static <T> Flood<T> send(int calls, int perSecond, IntFunction<ListenableFuture<T>> call) {
    List<CompletableFuture<Answer<T>>> pending = new ArrayList<>();
    long start = System.nanoTime();
    for (int i = 0; i < calls; i++) {
      long due = start + TimeUnit.SECONDS.toNanos(i) / perSecond;
      while (due - System.nanoTime() > 0) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      pending.add(timed(System.nanoTime(), call.apply(i)));
    }
    return new Flood<>(pending.stream().map(CompletableFuture::join).toList());
  }

  /** Returns the request of the call with this number. No two in a row ask for the same order. */
  static OrderRequest request(int number) {
    return OrderRequest.newBuilder().setId(Integer.toString(number % Database.ORDERS + 1)).build();
  }

  Flood<T> firstHalf() {
    return new Flood<>(answers.subList(0, answers.size() / 2));
  }

  Flood<T> secondHalf() {
    return new Flood<>(answers.subList(answers.size() / 2, answers.size()));
  }

  String answered() {
    return answeredWith(response -> true);
  }

  /** Returns how many of the calls got such a response. */
  String answeredWith(Predicate<T> test) {
    return answers.stream().filter(answer -> answer.response.filter(test).isPresent()).count()
        + " of "
        + answers.size();
  }

  /** Returns the median time of the successes or of the failures. */
  String median(boolean ok) {
    List<Duration> times =
        answers.stream()
            .filter(answer -> answer.response.isPresent() == ok)
            .map(Answer::spent)
            .sorted()
            .toList();
    return times.isEmpty() ? "-" : times.get(times.size() / 2).toMillis() + " ms";
  }

  private static <T> CompletableFuture<Answer<T>> timed(long start, ListenableFuture<T> call) {
    CompletableFuture<Answer<T>> answer = new CompletableFuture<>();
    call.addListener(
        () ->
            answer.complete(
                new Answer<>(responseOf(call), Duration.ofNanos(System.nanoTime() - start))),
        Runnable::run);
    return answer;
  }

  private static <T> Optional<T> responseOf(ListenableFuture<T> ended) {
    try {
      return Optional.ofNullable(Futures.getDone(ended));
    } catch (ExecutionException failed) {
      return Optional.empty();
    }
  }
}
