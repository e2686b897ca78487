package io.deadlinebudget.internal.grpc.attempts;

import io.deadlinebudget.internal.grpc.Outgoing;
import io.deadlinebudget.internal.retry.Charge;
import io.deadlinebudget.internal.retry.Failure;
import io.grpc.Attributes;
import io.grpc.CallCredentials;
import io.grpc.CallOptions;
import io.grpc.ClientStreamTracer;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.Status;
import java.net.SocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Learns from the transport what became of one call on the channel, which its status does not tell:
 * a peer can send any code and any text. It uses gRPC's experimental stream tracers.
 *
 * <p>gRPC's threads write it, and any thread may read it. When gRPC retries the call by itself, it
 * describes the latest stream.
 */
public final class StreamWatch extends ClientStreamTracer.Factory implements Progress {
  /** Hears of changes at once, on gRPC's threads and under its locks, so it must not block. */
  interface Observer {
    /** A stream is about to be made with these headers, which may still be changed. */
    void onStream(Metadata headers);

    void onReplica(SocketAddress replica);

    /** {@link #isConnecting} has changed. */
    void onConnectionChange();

    /**
     * A message has been written. {@code wireBytes} counts all so far, or is negative if unknown.
     */
    void onMessageSent(long wireBytes);

    void onHeadersArrived();

    void onStreamClosed(Status status);
  }

  private final @Nullable Observer observer;
  private final Outgoing<?, ?> outgoing;
  private final ChannelResources channel;

  /** Null until gRPC retries the call by itself, or is about to. Set under the monitor. */
  private volatile @Nullable NativeRetries nativeRetries;

  private volatile @Nullable Tracer stream;
  private volatile boolean connecting;
  private volatile boolean retriedByChannel;

  /** Watches a call that the library does not retry. */
  public StreamWatch(Outgoing<?, ?> outgoing, ChannelResources channel) {
    this(outgoing, channel, null);
  }

  StreamWatch(Outgoing<?, ?> outgoing, ChannelResources channel, @Nullable Observer observer) {
    this.observer = observer;
    this.outgoing = outgoing;
    this.channel = channel;
    // A call that waits for name resolution has no stream to tell us so.
    if (!channel.lifecycle().isResolved()) {
      this.connecting = true;
    }
  }

  /** Returns the options under which the call must be made. */
  public CallOptions addTo(CallOptions options) {
    return options.withStreamTracerFactory(this);
  }

  /** Takes the call's ending, before anything else reads its trailers. */
  public void onClose(Status status, Metadata trailers) {
    NativeRetries retries = nativeRetries;
    if (retries != null) {
      retries.onClose(status, trailers);
    }
  }

  /** Returns why the latest stream went out, if the call itself had the charge {@code own}. */
  public Charge charge(Charge own) {
    NativeRetries retries = nativeRetries;
    return retries == null ? own : retries.charge(own);
  }

  @Override
  public int attempts() {
    NativeRetries retries = nativeRetries;
    return retries == null ? 1 : retries.attempts();
  }

  @Override
  public boolean gaveUp() {
    NativeRetries retries = nativeRetries;
    return retries != null && retries.gaveUp();
  }

  @Override
  public boolean connected() {
    Tracer latest = stream;
    return latest != null && latest.connected;
  }

  boolean isConnecting() {
    return connecting && !hasHeaders();
  }

  /** Returns whether nothing is known: not every channel or interceptor passes tracers on. */
  boolean isBlind() {
    return stream == null && !connecting;
  }

  boolean hasHeaders() {
    Tracer latest = stream;
    return latest != null && latest.gotHeaders;
  }

  /** Returns whether a callback with the server's answer or status is on its way. */
  boolean heardBack() {
    Tracer latest = stream;
    return latest != null && (latest.gotHeaders || latest.gotTrailers);
  }

  boolean retriedByChannel() {
    return retriedByChannel;
  }

  /** Returns the replica that the call went to, if it went with just these credentials. */
  @Nullable SocketAddress replicaIfSentWith(@Nullable CallCredentials credentials) {
    Tracer latest = stream;
    return latest != null && Objects.equals(latest.credentials, credentials)
        ? latest.replica
        : null;
  }

  Failure.Kind failureKind() {
    Tracer latest = stream;
    if (latest == null || latest.gotTrailers) {
      return Failure.Kind.STATUS;
    }
    return latest.sent ? Failure.Kind.CUT : Failure.Kind.NEVER_SENT;
  }

  @Override
  public ClientStreamTracer newClientStreamTracer(
      ClientStreamTracer.StreamInfo info, Metadata headers) {
    Tracer previous = stream;
    Tracer next = new Tracer(info.getCallOptions().getCredentials());
    stream = next;
    if (previous != null && info.getPreviousAttempts() > 0 && !info.isTransparentRetry()) {
      retriedByChannel = true;
      NativeRetries retries = limitedRetries();
      if (retries != null) {
        retries.onRetry(previous.closedWith, previous.sent || previous.gotTrailers);
      }
    }
    if (observer != null) {
      observer.onStream(headers);
    }
    return next;
  }

  /** Returns null if the channel's own retries are not limited. */
  private synchronized @Nullable NativeRetries limitedRetries() {
    if (nativeRetries == null) {
      nativeRetries = NativeRetries.of(outgoing, channel);
    }
    return nativeRetries;
  }

  private void setConnecting(boolean now) {
    if (connecting != now) {
      connecting = now;
      if (observer != null) {
        observer.onConnectionChange();
      }
    }
  }

  private final class Tracer extends ClientStreamTracer {
    final @Nullable CallCredentials credentials;
    volatile @Nullable SocketAddress replica;
    volatile boolean connected;
    volatile boolean sent;
    volatile boolean gotHeaders;
    volatile boolean gotTrailers;
    volatile Status.@Nullable Code closedWith;

    /** gRPC writes a stream's messages one at a time. */
    private long wireBytes;

    Tracer(@Nullable CallCredentials credentials) {
      this.credentials = credentials;
    }

    @Override
    public void createPendingStream() {
      setConnecting(true);
    }

    @Override
    public void streamCreated(Attributes transport, Metadata headers) {
      SocketAddress address = transport.get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR);
      replica = address;
      connected = true;
      if (observer != null && address != null) {
        observer.onReplica(address);
      }
      setConnecting(false);
    }

    @Override
    public void outboundHeaders() {
      sent = true;
    }

    @Override
    public void outboundMessageSent(int number, long wireSize, long uncompressedSize) {
      wireBytes = wireSize < 0 || wireBytes < 0 ? -1 : wireBytes + wireSize + Replay.FRAME_BYTES;
      if (observer != null) {
        observer.onMessageSent(wireBytes);
      }
    }

    @Override
    public void inboundHeaders() {
      gotHeaders = true;
      if (observer != null) {
        observer.onHeadersArrived();
      }
    }

    @Override
    public void inboundTrailers(Metadata trailers) {
      gotTrailers = true;
      NativeRetries retries = gotHeaders ? null : limitedRetries();
      if (retries != null) {
        retries.onEarlyTrailers(trailers);
      }
    }

    @Override
    public void streamClosed(Status status) {
      closedWith = status.getCode();
      if (observer != null) {
        observer.onStreamClosed(status);
      }
    }
  }
}
