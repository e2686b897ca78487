package io.deadlinebudget.soak;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/**
 * Sits above the library and holds each call's listener to gRPC's contract: one callback at a time,
 * headers before messages, and one close with nothing after it.
 */
final class Checked implements ClientInterceptor {
  final Queue<String> violations = new ConcurrentLinkedQueue<>();
  final Map<Code, LongAdder> endings = new ConcurrentHashMap<>();
  final AtomicLong open = new AtomicLong();

  @Override
  public <Q, A> ClientCall<Q, A> interceptCall(
      MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
    return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
      @Override
      public void start(Listener<A> listener, Metadata headers) {
        open.incrementAndGet();
        super.start(new Watched<>(listener), headers);
      }
    };
  }

  private final class Watched<A> extends SimpleForwardingClientCallListener<A> {
    private final AtomicInteger inside = new AtomicInteger();
    private volatile boolean answered;
    private volatile boolean closed;

    Watched(ClientCall.Listener<A> listener) {
      super(listener);
    }

    private void check(String event, boolean inOrder, Runnable callback) {
      if (inside.incrementAndGet() != 1 || closed || !inOrder) {
        violations.add(event + (closed ? " after the close" : " out of turn"));
      }
      try {
        callback.run();
      } finally {
        inside.decrementAndGet();
      }
    }

    @Override
    public void onHeaders(Metadata headers) {
      check("headers", !answered, () -> super.onHeaders(headers));
      answered = true;
    }

    @Override
    public void onMessage(A message) {
      check("a message", answered, () -> super.onMessage(message));
    }

    @Override
    public void onReady() {
      check("ready", true, super::onReady);
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      check(
          "a close",
          true,
          () -> {
            closed = true;
            endings.computeIfAbsent(status.getCode(), code -> new LongAdder()).increment();
            open.decrementAndGet();
            super.onClose(status, trailers);
          });
    }
  }
}
