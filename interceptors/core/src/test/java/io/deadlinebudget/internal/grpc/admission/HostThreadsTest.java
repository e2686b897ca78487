package io.deadlinebudget.internal.grpc.admission;

import static org.assertj.core.api.Assertions.assertThat;

import com.linecorp.armeria.server.ServiceRequestContext;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.Admission;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostThreadsTest {
  @RegisterExtension final Rig rig = new Rig();

  private record Started(StreamObserver<String> reply, ServiceRequestContext context) {}

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void onArmeriaACallThatWaitedRunsOnTheHostsThreadsInItsOwnContext(boolean blocking) {
    List<Started> started = new ArrayList<>();
    ServerCallHandler<String, String> handler =
        ServerCalls.asyncUnaryCall(
            (request, reply) ->
                started.add(new Started(reply, ServiceRequestContext.currentOrNull())));
    DeadlineBudgets budgets =
        rig.virtualBudgets("shop").admission(Admission.concurrency(1)).build();
    Channel channel =
        rig.virtualChannel(
            rig.virtualServer(
                server ->
                    server.intercept(budgets.serverInterceptor()).intercept(new RequestsUnasked()),
                ServerServiceDefinition.builder("shop.Store")
                    .addMethod(Methods.GET, handler)
                    .build()));
    ServiceRequestContext second = new ServiceRequestContext(blocking);
    new ServiceRequestContext(blocking).run(() -> Reply.get(channel, CallOptions.DEFAULT));
    second.run(() -> Reply.get(channel, CallOptions.DEFAULT));

    started.get(0).reply.onError(Status.NOT_FOUND.asException());
    assertThat(started).as("before the host's thread gets to it").hasSize(1);
    (blocking ? second.blockingTaskExecutor() : second.eventLoop()).runNext();

    assertThat(started.get(1).context).isSameAs(second);
  }

  /** Hands a unary request over without being asked, as Armeria does. */
  private static final class RequestsUnasked implements ServerInterceptor {
    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
        ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
      call.request(2);
      return next.startCall(
          new SimpleForwardingServerCall<>(call) {
            @Override
            public void request(int messages) {}
          },
          headers);
    }
  }
}
