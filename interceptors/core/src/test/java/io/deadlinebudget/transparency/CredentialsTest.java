package io.deadlinebudget.transparency;

import static io.deadlinebudget.fixture.Methods.GET;
import static io.grpc.CallOptions.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.Reply;
import io.grpc.Attributes;
import io.grpc.CallCredentials;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.SecurityLevel;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CredentialsTest extends Transparency {
  private static final Metadata.Key<String> AUTHORIZATION = key("authorization");
  private static Certificate certificate;

  private record Served(ServerCall<?, ?> call, Metadata headers) {}

  private final BlockingQueue<Served> served = new LinkedBlockingQueue<>();

  @BeforeAll
  static void makeCertificate(@TempDir Path folder) throws Exception {
    certificate = Certificate.generate(folder);
  }

  @Test
  void bothSidesOfATlsCallSeeWhoTheOtherIs() throws Exception {
    Reply reply = open(connectSecurely("localhost"), GET).finish("a");
    assertAnswered(reply, "a");
    ServerCall<?, ?> call = take(served).call();
    assertThat(call.getSecurityLevel()).isEqualTo(SecurityLevel.PRIVACY_AND_INTEGRITY);
    assertThat(call.getAuthority()).isEqualTo("localhost");
    assertThat(peer(call.getAttributes())).isEqualTo("CN=localhost");
    assertThat(peer(reply.call.getAttributes())).isEqualTo("CN=localhost");
  }

  @Test
  void aCertificateForAnotherNameFailsTheCallWithItsCause() {
    Reply reply = Reply.get(connectSecurely("other.invalid"), DEFAULT);
    assertThat(reply.code()).isEqualTo(Status.Code.UNAVAILABLE);
    assertThat(reply.status().getCause()).hasStackTraceContaining("other.invalid");
    assertThat(served).isEmpty();
  }

  @Test
  void callCredentialsKnowTheCallAndAddTheirHeaderOnce() throws Exception {
    CallCredentials token =
        credentials(
            (call, applier) -> {
              Metadata headers = new Metadata();
              String method = call.getMethodDescriptor().getFullMethodName();
              headers.put(AUTHORIZATION, call.getSecurityLevel() + " " + method);
              applier.apply(headers);
            });
    Reply reply = Reply.get(connectSecurely("localhost"), DEFAULT.withCallCredentials(token));
    assertAnswered(reply, "request");
    assertThat(take(served).headers().getAll(AUTHORIZATION))
        .containsExactly("PRIVACY_AND_INTEGRITY shop.Store/Get");
  }

  @Test
  void callCredentialsThatFailEndTheCallBeforeItIsSent() {
    CallCredentials expired =
        credentials((call, applier) -> applier.fail(Status.UNAUTHENTICATED.withDescription("old")));
    Reply reply = Reply.get(connectSecurely("localhost"), DEFAULT.withCallCredentials(expired));
    assertThat(reply.code()).isEqualTo(Status.Code.UNAUTHENTICATED);
    assertThat(reply.status().getDescription()).isEqualTo("old");
    assertThat(served).isEmpty();
  }

  /** Connects over loopback, and expects the certificate to be for {@code name}. */
  private ManagedChannel connectSecurely(String name) {
    ServerCallHandler<String, String> echo =
        ServerCalls.asyncUnaryCall((request, answer) -> Handlers.reply(answer, request));
    server =
        rig.start(
            NettyServerBuilder.forAddress(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), certificate.server()),
            this::install,
            Handlers.service(
                GET,
                (call, headers) -> {
                  served.add(new Served(call, headers));
                  return echo.startCall(call, headers);
                }));
    return rig.open(
        NettyChannelBuilder.forAddress(server.getListenSockets().get(0), certificate.client())
            .overrideAuthority(name),
        builder -> setup.install(rig, builder));
  }

  private static String peer(Attributes attributes) throws Exception {
    return attributes.get(Grpc.TRANSPORT_ATTR_SSL_SESSION).getPeerPrincipal().getName();
  }

  /** Returns credentials that answer later, from another thread. */
  private static CallCredentials credentials(
      BiConsumer<CallCredentials.RequestInfo, CallCredentials.MetadataApplier> fetch) {
    return new CallCredentials() {
      @Override
      public void applyRequestMetadata(RequestInfo call, Executor executor, MetadataApplier to) {
        executor.execute(() -> fetch.accept(call, to));
      }
    };
  }
}
