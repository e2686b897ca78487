package io.deadlinebudget.soak;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Methods;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.function.BooleanSupplier;

/** Answers, fails, pushes back, dawdles or hangs, as the call's seed and attempt number say. */
final class MoodyServer implements ServerCallHandler<String, String> {
  static final Metadata.Key<String> SEED = Backend.key("seed");

  /** A method whose hedge is due in half an hour, so that its timer never fires in a test. */
  static final MethodDescriptor<String, String> WAIT =
      Methods.of("shop.Store/Wait", MethodType.UNARY);

  /** The calls that have begun and not ended. */
  final AtomicLong open = new AtomicLong();

  /** The most time that a unary handler found left when it began. */
  final LongAccumulator longestBudgetNanos = new LongAccumulator(Math::max, 0);

  /** The most unary handlers that were at work at once, for callers who still waited. */
  final LongAccumulator mostAtWork = new LongAccumulator(Math::max, 0);

  /** For each unary handler at work, whether it has stopped. */
  @GuardedBy("this")
  private final List<BooleanSupplier> atWork = new ArrayList<>();

  private final ScheduledExecutorService later;

  MoodyServer(ScheduledExecutorService later) {
    this.later = later;
  }

  /** Returns the text of a call's answer or failure, by which its caller knows it for its own. */
  static String answerTo(long seed) {
    return "answer to [" + seed + "]";
  }

  ServerServiceDefinition service() {
    ServerServiceDefinition.Builder service = ServerServiceDefinition.builder("shop.Store");
    List.of(Methods.GET, Methods.PUT, Methods.LIST, Methods.UPLOAD, Methods.CHAT, WAIT)
        .forEach(method -> service.addMethod(method, this));
    return service.build();
  }

  private synchronized void measureUnaryHandler(AtomicBoolean answered) {
    Context context = Context.current();
    Deadline deadline = context.getDeadline();
    longestBudgetNanos.accumulate(deadline.timeRemaining(TimeUnit.NANOSECONDS));
    // A permit may pass on before a cancelled handler is told, so the Context is asked instead.
    atWork.add(() -> answered.get() || context.isCancelled() || deadline.isExpired());
    atWork.removeIf(BooleanSupplier::getAsBoolean);
    mostAtWork.accumulate(atWork.size());
  }

  @Override
  public ServerCall.Listener<String> startCall(ServerCall<String, String> call, Metadata headers) {
    long seed = Long.parseLong(headers.get(SEED));
    SplittableRandom random =
        new SplittableRandom(Objects.hash(headers.get(Backend.PREVIOUS), seed));
    int mood = random.nextInt(20);
    long delay = random.nextBoolean() ? 0 : random.nextInt(1500);
    AtomicBoolean answered = new AtomicBoolean();
    open.incrementAndGet();
    call.request(Integer.MAX_VALUE);
    return new ServerCall.Listener<>() {
      @Override
      public void onHalfClose() {
        if (call.getMethodDescriptor().getType() == MethodType.UNARY) {
          measureUnaryHandler(answered);
        }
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
          call.sendMessage(answerTo(seed));
        }
        call.close(
            mood > 8 ? Status.OK : Status.UNAVAILABLE.withDescription(answerTo(seed)),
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
