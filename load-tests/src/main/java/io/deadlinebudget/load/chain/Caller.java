package io.deadlinebudget.load.chain;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Calls the next hop without blocking. */
public interface Caller {
  CompletionStage<Integer> call(
      MethodDescriptor<Integer, Integer> method, CallOptions options, int request);

  /** Returns a caller that makes one call on the channel for each request. */
  static Caller on(Channel channel) {
    return (method, options, request) -> {
      CompletableFuture<Integer> answer = new CompletableFuture<>();
      ClientCalls.asyncUnaryCall(
          channel.newCall(method, options),
          request,
          new StreamObserver<>() {
            private int value;

            @Override
            public void onNext(Integer next) {
              value = next;
            }

            @Override
            public void onError(Throwable failure) {
              answer.completeExceptionally(failure);
            }

            @Override
            public void onCompleted() {
              answer.complete(value);
            }
          });
      return answer;
    };
  }
}
