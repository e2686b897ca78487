package io.deadlinebudget.internal;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A hop as listeners see it. None is made unless somebody listens. */
public final class HopEvent implements Hop {
  private final Kind kind;
  private final Allowance allowance;
  private final String label;
  private final @Nullable String target;
  private final @Nullable Hop parent;
  private final long inherited;
  private final long reserve;

  public HopEvent(
      Kind kind,
      Allowance allowance,
      String label,
      @Nullable String target,
      @Nullable Frame parent,
      long inherited,
      long reserve) {
    this.kind = kind;
    this.allowance = allowance;
    this.label = label;
    this.target = target;
    this.parent = parent == null ? null : parent.hop();
    this.inherited = inherited;
    this.reserve = reserve;
  }

  /** Returns a method's label. As in gRPC's own metrics, generated code vouches for a name. */
  public static String labelOf(MethodDescriptor<?, ?> method, Limits limits) {
    return method.isSampledToLocalTracing() || limits.named()
        ? method.getFullMethodName()
        : "other";
  }

  @Override
  public Kind kind() {
    return kind;
  }

  @Override
  public String service() {
    return allowance.service().name();
  }

  @Override
  public String method() {
    return allowance.method();
  }

  @Override
  public String label() {
    return label;
  }

  @Override
  public Optional<String> target() {
    return Optional.ofNullable(target);
  }

  @Override
  public Optional<Hop> parent() {
    return Optional.ofNullable(parent);
  }

  @Override
  public long startNanos() {
    return allowance.start();
  }

  @Override
  public Optional<Duration> inherited() {
    return Nanos.toOptional(inherited);
  }

  @Override
  public Optional<Duration> budget() {
    return Nanos.toOptional(allowance.budget());
  }

  @Override
  public Optional<Limit> limit() {
    return allowance.budget() == Nanos.NONE ? Optional.empty() : Optional.of(allowance.limit());
  }

  @Override
  public Duration reserve() {
    return Duration.ofNanos(reserve);
  }

  @Override
  public boolean enforced() {
    return allowance.enforced();
  }

  @Override
  public String toString() {
    return kind + " " + service() + " " + label;
  }
}
