package io.deadlinebudget.internal.grpc.balancer;

import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.steering.Attempt;
import io.deadlinebudget.internal.steering.Steering;
import io.grpc.ClientStreamTracer;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.LoadBalancer.Subchannel;
import io.grpc.Metadata;
import io.grpc.Status;
import org.jspecify.annotations.Nullable;

/** Tells {@link Steering} what becomes of one attempt. Immutable; the transport calls it. */
final class AttemptTracer extends ClientStreamTracer {
  /** A pick, which gRPC may or may not make a stream of. */
  static final class Factory extends ClientStreamTracer.Factory {
    private final Steering<Subchannel> steering;
    private final Attempt<Subchannel> attempt;
    private final boolean unary;

    Factory(Steering<Subchannel> steering, Attempt<Subchannel> attempt, boolean unary) {
      this.steering = steering;
      this.attempt = attempt;
      this.unary = unary;
    }

    /** gRPC calls this in the call's Context, which it does not do for every pick. */
    @Override
    public ClientStreamTracer newClientStreamTracer(StreamInfo info, Metadata headers) {
      SteeringHook.Call call = SteeringHook.callOf(info.getCallOptions());
      if (call != null) {
        call.reached(steering);
      }
      return new AttemptTracer(
          this, info.getCallOptions().getDeadline(), Nanos.deadlineOf(Context.current()));
    }
  }

  private final Factory pick;
  private final @Nullable Deadline ownDeadline;
  private final @Nullable Deadline inheritedDeadline;

  private AttemptTracer(
      Factory pick, @Nullable Deadline ownDeadline, @Nullable Deadline inheritedDeadline) {
    this.pick = pick;
    this.ownDeadline = ownDeadline;
    this.inheritedDeadline = inheritedDeadline;
  }

  /** The clock starts here, because gRPC's own retry picks before its backoff. */
  @Override
  public void outboundHeaders() {
    long timeout = Math.min(Nanos.until(ownDeadline), Nanos.until(inheritedDeadline));
    pick.steering.sent(pick.attempt, timeout, System.nanoTime());
  }

  @Override
  public void inboundHeaders() {
    if (!pick.unary) {
      pick.steering.streamAnswered(pick.attempt, System.nanoTime());
    }
  }

  @Override
  public void streamClosed(Status status) {
    pick.steering.ended(pick.attempt, status.getCode(), System.nanoTime());
  }
}
