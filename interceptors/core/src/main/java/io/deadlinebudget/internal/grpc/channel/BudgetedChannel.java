package io.deadlinebudget.internal.grpc.channel;

import io.deadlinebudget.internal.grpc.attempts.Lifecycle;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;

/**
 * A channel whose shutdown its calls can see. Each attempt is a new call to the real channel, which
 * would refuse it once shut down, so that is put off until no call can need another. Thread-safe.
 */
public final class BudgetedChannel extends ManagedChannel {
  private final ManagedChannel real;
  private final Lifecycle lifecycle;
  private final UnaryOperator<CallOptions> mark;

  /**
   * Passes each call's options through {@code mark}, by which its interceptor knows the channel.
   */
  public BudgetedChannel(
      ManagedChannel real, Lifecycle lifecycle, UnaryOperator<CallOptions> mark) {
    this.real = real;
    this.lifecycle = lifecycle;
    this.mark = mark;
  }

  @Override
  public <Q, A> ClientCall<Q, A> newCall(MethodDescriptor<Q, A> method, CallOptions options) {
    return real.newCall(method, mark.apply(options));
  }

  @Override
  public ManagedChannel shutdown() {
    lifecycle.shutDown(real::shutdown);
    return this;
  }

  @Override
  public ManagedChannel shutdownNow() {
    shutdown();
    real.shutdownNow();
    lifecycle.abort();
    return this;
  }

  @Override
  public boolean isShutdown() {
    return lifecycle.isShutDown();
  }

  @Override
  public ConnectivityState getState(boolean requestConnection) {
    return isShutdown() ? ConnectivityState.SHUTDOWN : real.getState(requestConnection);
  }

  @Override
  public boolean isTerminated() {
    return real.isTerminated();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return real.awaitTermination(timeout, unit);
  }

  @Override
  public void notifyWhenStateChanged(ConnectivityState source, Runnable callback) {
    // A caller that has been told SHUTDOWN must not be woken because the real state differs.
    if (source != ConnectivityState.SHUTDOWN || !isShutdown()) {
      real.notifyWhenStateChanged(source, callback);
    }
  }

  @Override
  public void resetConnectBackoff() {
    real.resetConnectBackoff();
  }

  @Override
  public void enterIdle() {
    real.enterIdle();
  }

  @Override
  public String authority() {
    return real.authority();
  }

  @Override
  public String toString() {
    return real.toString();
  }
}
