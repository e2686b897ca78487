package io.deadlinebudget.soak;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Backend;
import io.deadlinebudget.fixture.Methods;
import io.deadlinebudget.fixture.Reply;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Makes one seeded call, perhaps disturbs it, and checks that the way it ended has a cause. The
 * calling thread does all of it, except for the disturbances, which run on a timer.
 */
final class Caller {
  private static final List<MethodDescriptor<String, String>> UNARY =
      List.of(Methods.GET, Methods.PUT, MoodyServer.WAIT);
  private static final List<MethodDescriptor<String, String>> STREAMS =
      List.of(Methods.LIST, Methods.UPLOAD, Methods.CHAT);

  private final long startNanos = System.nanoTime();
  private final long seed;
  private final SplittableRandom random;
  private final ScheduledExecutorService later;
  private final Channel channel;
  private final List<Future<?>> disturbances = new ArrayList<>();
  private Deadline deadline;
  private List<String> messages = List.of();
  private Status status;
  private Metadata trailers = new Metadata();

  /** Whether this caller has cancelled its call in any way. Set before the cancel. */
  private volatile boolean left;

  /** The thread that waits in a blocking stub, or null when an interrupt would be too late. */
  @GuardedBy("this")
  private Thread blocked;

  Caller(Channel plain, long seed, ScheduledExecutorService later) {
    this.seed = seed;
    this.random = new SplittableRandom(seed);
    this.later = later;
    Metadata headers = Backend.metadata(MoodyServer.SEED, Long.toString(seed));
    channel =
        ClientInterceptors.intercept(plain, MetadataUtils.newAttachHeadersInterceptor(headers));
  }

  /** Makes the call and waits for its end. */
  Caller call() {
    try (Context.CancellableContext context = Context.current().withCancellation()) {
      switch (random.nextInt(8)) {
        case 0, 1 -> deadline = Deadline.after(random.nextInt(4_000), MICROSECONDS);
        case 2 -> {
          // A timer for this deadline will not go away by firing, so the library has to cancel it.
          deadline = Deadline.after(1, HOURS);
          disturbances.add(later.schedule(leaving(() -> context.cancel(null)), 100, MILLISECONDS));
        }
        default -> deadline = Deadline.after(random.nextInt(20_000, 60_000), MICROSECONDS);
      }
      sometimes(() -> context.cancel(null));
      MethodDescriptor<String, String> unary = UNARY.get(random.nextInt(UNARY.size()));
      switch (random.nextInt(4)) {
        case 0, 1 -> context.run(() -> blocking(unary));
        case 2 -> context.run(() -> async(unary));
        default -> context.run(() -> async(STREAMS.get(random.nextInt(STREAMS.size()))));
      }
    }
    disturbances.forEach(disturbance -> disturbance.cancel(false));
    return this;
  }

  private void blocking(MethodDescriptor<String, String> method) {
    synchronized (this) {
      blocked = Thread.currentThread();
    }
    sometimes(this::interrupt);
    // A call that hangs ends here, and fails the check as a cancel that nobody asked for.
    disturbances.add(later.schedule(this::interrupt, 30, SECONDS));
    try {
      CallOptions options = CallOptions.DEFAULT.withDeadline(deadline);
      messages = List.of(ClientCalls.blockingUnaryCall(channel, method, options, "request"));
      status = Status.OK;
    } catch (StatusRuntimeException e) {
      status = e.getStatus();
      trailers = Objects.requireNonNullElse(e.getTrailers(), trailers);
    } finally {
      synchronized (this) {
        blocked = null;
      }
      Thread.interrupted();
    }
  }

  private void async(MethodDescriptor<String, String> method) {
    Reply reply = Reply.open(channel, method, CallOptions.DEFAULT.withDeadline(deadline));
    int extra = method.getType().clientSendsOneMessage() ? 0 : random.nextInt(10);
    for (int i = 0; i < extra; i++) {
      var unused = reply.call.isReady();
      reply.call.sendMessage("0123456789");
    }
    reply.finish("request");
    sometimes(() -> reply.call.cancel("left", null));
    status = reply.status();
    trailers = reply.trailers();
    messages = reply.messages;
  }

  private void sometimes(Runnable cancel) {
    if (random.nextInt(8) == 0) {
      disturbances.add(later.schedule(leaving(cancel), random.nextInt(3_000), MICROSECONDS));
    }
  }

  private Runnable leaving(Runnable cancel) {
    return () -> {
      left = true;
      cancel.run();
    };
  }

  private synchronized void interrupt() {
    if (blocked != null) {
      blocked.interrupt();
    }
  }

  Status.Code code() {
    return status.getCode();
  }

  Optional<Verdict> verdict() {
    return Verdict.from(trailers);
  }

  /** Fails unless the server, this caller, or a limit that had run out caused the ending. */
  void assertEndingHasACause() {
    String answer = MoodyServer.answerTo(seed);
    switch (code()) {
      case OK -> assertThat(messages).as("%s", this).containsExactly(answer);
      case UNAVAILABLE -> assertThat(status.getDescription()).as("%s", this).contains(answer);
      case CANCELLED -> assertThat(left).as("cancelled by its caller: %s", this).isTrue();
      case DEADLINE_EXCEEDED -> assertWasNotCutEarly();
      default -> throw new AssertionError("nothing here ends a call with this code: " + this);
    }
  }

  private void assertWasNotCutEarly() {
    Verdict verdict = verdict().orElseThrow(() -> new AssertionError("no verdict: " + this));
    if (verdict.limit() == Limit.EXPLICIT) {
      assertThat(deadline.isExpired()).as("past its deadline: %s", this).isTrue();
    } else if (verdict.limit() != Limit.MINIMUM && verdict.limit() != Limit.OVERLOAD) {
      assertThat(Duration.ofNanos(System.nanoTime() - startNanos))
          .as("the time given to %s", this)
          .isGreaterThanOrEqualTo(verdict.budget());
    }
  }

  @Override
  public String toString() {
    return "the call with seed %d, which ended with %s and %s".formatted(seed, status, trailers);
  }
}
