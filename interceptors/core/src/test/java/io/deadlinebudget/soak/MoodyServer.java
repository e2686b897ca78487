package io.deadlinebudget.soak;

import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Methods;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** Answers, fails, pushes back, dawdles or hangs, as the call's seed and attempt number say. */
final class MoodyServer implements ServerCallHandler<String, String> {
  static final Metadata.Key<String> SEED = Backend.key("seed");

  /** The calls that have begun and not ended. */
  final AtomicLong open = new AtomicLong();

  private final ScheduledExecutorService later;

  MoodyServer(ScheduledExecutorService later) {
    this.later = later;
  }

  ServerServiceDefinition service() {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder("shop.Store");
    List.of(Methods.GET, Methods.PUT, Methods.LIST, Methods.UPLOAD, Methods.CHAT)
        .forEach(method -> service.addMethod(method, this));
    return service.build();
  }

  @Override
  public ServerCall.Listener<String> startCall(ServerCall<String, String> call, Metadata headers) {
    SplittableRandom random =
        new SplittableRandom(
            Long.parseLong(headers.get(SEED)) * 31
                + Objects.hashCode(headers.get(Backend.PREVIOUS)));
    int mood = random.nextInt(20);
    long delay = random.nextBoolean() ? 0 : random.nextInt(1500);
    AtomicBoolean answered = new AtomicBoolean();
    open.incrementAndGet();
    call.request(Integer.MAX_VALUE);
    return new ServerCall.Listener<>() {
      @Override
      public void onHalfClose() {
        if (mood == 0) {
          return;
        }
        if (delay == 0) {
          answer();
        } else {
          var unused = later.schedule(this::answer, delay, TimeUnit.MICROSECONDS);
        }
      }

      private void answer() {
        if (answered.getAndSet(true)) {
          return;
        }
        if (mood > 7) {
          call.sendHeaders(new Metadata());
        }
        if (mood > 8) {
          call.sendMessage("answer");
        }
        call.close(
            mood > 8 ? Status.OK : Status.UNAVAILABLE,
            mood < 3 ? Backend.metadata(Backend.PUSHBACK, mood == 1 ? "1" : "-1") : new Metadata());
      }

      @Override
      public void onCancel() {
        if (!answered.getAndSet(true)) {
          call.close(Status.CANCELLED, new Metadata());
        }
        open.decrementAndGet();
      }

      @Override
      public void onComplete() {
        open.decrementAndGet();
      }
    };
  }
}
