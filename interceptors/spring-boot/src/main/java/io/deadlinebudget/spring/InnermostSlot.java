package io.deadlinebudget.spring;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ClientInterceptors;
import io.grpc.ForwardingChannelBuilder2;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import java.util.List;

/**
 * A view of a channel's builder in which {@code intercept} replaces the innermost interceptor,
 * instead of adding an outermost one. The thread that builds the channel writes it, and calls read
 * it from any thread.
 */
final class InnermostSlot extends ForwardingChannelBuilder2<InnermostSlot> {
  private final ManagedChannelBuilder<?> builder;
  private final Occupant occupant;

  private InnermostSlot(ManagedChannelBuilder<?> builder, Occupant occupant) {
    this.builder = builder;
    this.occupant = occupant;
  }

  /** Takes the first place on a builder that has no interceptors yet. */
  static InnermostSlot on(ManagedChannelBuilder<?> builder, ClientInterceptor initial) {
    Occupant occupant = new Occupant(List.of(initial));
    builder.intercept(occupant);
    return new InnermostSlot(builder, occupant);
  }

  @Override
  protected ManagedChannelBuilder<?> delegate() {
    return builder;
  }

  @Override
  public InnermostSlot intercept(ClientInterceptor... interceptors) {
    return intercept(List.of(interceptors));
  }

  @Override
  public InnermostSlot intercept(List<ClientInterceptor> interceptors) {
    occupant.interceptors = List.copyOf(interceptors);
    return this;
  }

  private static final class Occupant implements ClientInterceptor {
    private volatile List<ClientInterceptor> interceptors;

    Occupant(List<ClientInterceptor> interceptors) {
      this.interceptors = interceptors;
    }

    @Override
    public <Q, A> ClientCall<Q, A> interceptCall(
        MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
      return ClientInterceptors.intercept(next, interceptors).newCall(method, options);
    }
  }
}
