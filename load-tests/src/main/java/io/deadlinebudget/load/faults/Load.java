package io.deadlinebudget.load.faults;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.grpc.CallOptions;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/**
 * A stock client that asks the gateway for cards at a fixed rate, whatever the answers do. A timer
 * thread sends, each call waits on a thread of its own, and any thread may read the calls.
 */
final class Load implements AutoCloseable {
  static final int PER_SECOND = 100;
  static final Duration DEADLINE = Duration.ofMillis(300);

  /** Few enough that every replica's cache is full after the warm-up. */
  private static final int ORDERS = 20;

  private static final long PERIOD_NANOS = Duration.ofSeconds(1).toNanos() / PER_SECOND;
  private static final byte FIELD_1 = 0x0a;
  private static final byte FIELD_2 = 0x12;
  private static final MethodDescriptor<byte[], byte[]> GET_CARD =
      MethodDescriptor.newBuilder(new Bytes(), new Bytes())
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName("shop.Gateway/GetCard")
          .build();

  /** How a call ended. A card is complete if it has its optional payment status. */
  record Ending(boolean succeeded, boolean complete, Duration took) {}

  private final ManagedChannel gateway;
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private final ExecutorService callers = Executors.newCachedThreadPool();
  private final List<CompletableFuture<Ending>> calls = new CopyOnWriteArrayList<>();
  private final Random random = new Random(1);

  Load(String address) {
    gateway = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create()).build();
    var unused = timer.scheduleAtFixedRate(this::send, 0, PERIOD_NANOS, NANOSECONDS);
  }

  /** Returns the calls so far, in the order in which they were sent. */
  List<CompletableFuture<Ending>> calls() {
    return List.copyOf(calls);
  }

  void stopSending() {
    timer.shutdown();
  }

  @Override
  public void close() {
    stopSending();
    gateway.shutdownNow();
    callers.shutdown();
  }

  private void send() {
    byte[] id = String.valueOf(1 + random.nextInt(ORDERS)).getBytes(US_ASCII);
    byte[] request =
        ByteBuffer.allocate(2 + id.length).put(FIELD_1).put((byte) id.length).put(id).array();
    long sent = System.nanoTime();
    CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(DEADLINE.toNanos(), NANOSECONDS);
    calls.add(CompletableFuture.supplyAsync(() -> call(request, options, sent), callers));
  }

  private Ending call(byte[] request, CallOptions options, long sent) {
    try {
      byte[] card = ClientCalls.blockingUnaryCall(gateway, GET_CARD, options, request);
      int afterOrder = 2 + card[1];
      return new Ending(true, afterOrder < card.length && card[afterOrder] == FIELD_2, since(sent));
    } catch (StatusRuntimeException e) {
      return new Ending(false, false, since(sent));
    }
  }

  private static Duration since(long nanoTime) {
    return Duration.ofNanos(System.nanoTime() - nanoTime);
  }

  /** Leaves messages as bytes, so that this module needs none of the demo's classes. */
  private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
    @Override
    public InputStream stream(byte[] message) {
      return new ByteArrayInputStream(message);
    }

    @Override
    public byte[] parse(InputStream stream) {
      try {
        return stream.readAllBytes();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
