package io.deadlinebudget.testing;

import io.grpc.Context;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Carries out one service's faults, on the thread that would run the handler. Thread-safe. */
final class FaultInjector implements ServerInterceptor {
  private record Rule(@Nullable String method, Fault fault, AtomicLong used) {
    boolean claims(String called) {
      return (method == null || method.equals(called)) && used.getAndIncrement() < fault.calls;
    }
  }

  private final List<Rule> rules = new CopyOnWriteArrayList<>();
  private final Driver driver;

  FaultInjector(Driver driver) {
    this.driver = driver;
  }

  /** Adds a fault for one method, or for all if that is null. */
  void add(@Nullable String method, Fault fault) {
    rules.add(new Rule(method, fault, new AtomicLong()));
  }

  void clear() {
    rules.clear();
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    if (!call.getMethodDescriptor().getType().clientSendsOneMessage()) {
      return survives(call) ? next.startCall(call, headers) : new ServerCall.Listener<>() {};
    }
    FirstDemand<Q, A> demand = new FirstDemand<>(call);
    return new SimpleForwardingServerCallListener<>(next.startCall(demand, headers)) {
      private final List<Q> held = new ArrayList<>();

      /** grpc-kotlin, which asks for one message, starts its method on that one. */
      @Override
      public void onMessage(Q message) {
        if (demand.messages == 1) {
          held.add(message);
        } else {
          super.onMessage(message);
        }
      }

      @Override
      public void onHalfClose() {
        if (survives(call)) {
          held.forEach(super::onMessage);
          super.onHalfClose();
        }
      }
    };
  }

  private boolean survives(ServerCall<?, ?> call) {
    for (Rule rule : rules) {
      if (rule.claims(call.getMethodDescriptor().getFullMethodName())) {
        return survives(call, rule.fault());
      }
    }
    return true;
  }

  private boolean survives(ServerCall<?, ?> call, Fault fault) {
    Context context = Context.current();
    CountDownLatch wake = new CountDownLatch(1);
    context.addListener(unused -> wake.countDown(), Runnable::run);
    if (fault.delay == null) {
      Driver.await(wake);
    } else if (!fault.delay.isZero()) {
      driver.sleep(fault.delay, wake);
    }
    if (context.isCancelled()) {
      return false;
    }
    if (fault.status != null) {
      call.close(fault.status, new Metadata());
    }
    return fault.status == null;
  }

  /** Notes how many messages a handler asks for at first. */
  private static final class FirstDemand<Q, A> extends SimpleForwardingServerCall<Q, A> {
    volatile int messages;

    FirstDemand(ServerCall<Q, A> call) {
      super(call);
    }

    @Override
    public void request(int more) {
      if (messages == 0) {
        messages = more;
      }
      super.request(more);
    }
  }
}
