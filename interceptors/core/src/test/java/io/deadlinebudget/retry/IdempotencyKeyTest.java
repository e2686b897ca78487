package io.deadlinebudget.retry;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Configs;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status.Code;
import io.grpc.stub.MetadataUtils;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

/** The manual's recipe for a write that is safe to retry. */
class IdempotencyKeyTest extends NettyRetries {
  private static final Metadata.Key<String> IDEMPOTENCY_KEY = Backend.key("idempotency-key");

  private Channel withKeys(ManagedChannelBuilder<?> channelBuilder, ServiceConfig config) {
    ClientInterceptor oneKeyPerCall =
        new ClientInterceptor() {
          @Override
          public <Q, A> ClientCall<Q, A> interceptCall(
              MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
            Metadata key = new Metadata();
            key.put(IDEMPOTENCY_KEY, UUID.randomUUID().toString());
            return MetadataUtils.newAttachHeadersInterceptor(key)
                .interceptCall(method, options, next);
          }
        };
    ManagedChannel channel = budgets.wrap(channelBuilder, config).intercept(oneKeyPerCall).build();
    rig.afterwards(channel::shutdownNow);
    return channel;
  }

  @Test
  void aWriteWhoseAttemptTimedOutIsAppliedOnce() {
    warmUp(open(toServer()));
    Set<String> applied = ConcurrentHashMap.newKeySet();
    store.script =
        call -> {
          boolean repeated = !applied.add(call.headers.get(IDEMPOTENCY_KEY));
          // The answer to the attempt that does the write never comes.
          if (repeated) {
            call.succeed();
          }
        };
    Channel channel =
        withKeys(
            toServer(), Configs.of(Configs.retryPolicy(4, 1, ",'perAttemptRecvTimeout':'0.3s'")));

    List<Reply> writes = getMany(channel, CallOptions.DEFAULT, 2);

    assertThat(writes).extracting(Reply::code).containsOnly(Code.OK);
    assertThat(store.calls).hasSizeGreaterThanOrEqualTo(4);
    assertThat(applied).hasSize(2);
  }
}
