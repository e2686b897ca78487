package io.deadlinebudget.internal.interrupt;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.internal.hop.ActiveHop;
import io.deadlinebudget.internal.hop.Scopes;
import io.deadlinebudget.internal.runtime.Cancellations;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import io.grpc.Status;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Interrupts one thread, once, if a Context is cancelled between {@link #start} and {@link #stop}.
 * That thread calls both, and any thread may cancel the Context.
 *
 * <p>The interrupt is sent under the monitor. So when {@code stop} has the monitor, the interrupt
 * has either arrived, and is cleared, or will never be sent. It cannot reach the thread's next
 * task.
 */
public final class Interruption {
  /**
   * Parts of the names of classes that are on a transport's stack. An interrupt there could close a
   * connection that other calls share. In-process, the thread would be the caller's own.
   */
  private static final List<String> TRANSPORTS =
      List.of(
          "io.netty.util.concurrent.SingleThreadEventExecutor",
          "io.grpc.inprocess.InProcessTransport",
          "io.grpc.okhttp.OkHttpServerTransport",
          "io.grpc.internal.SerializeReentrantCallsDirectExecutor");

  private final Thread thread = Thread.currentThread();
  private final ActiveHop hop;
  private final Context context;
  private final Context.CancellationListener listener;

  @GuardedBy("this")
  private boolean stopped;

  @GuardedBy("this")
  private boolean sent;

  private Interruption(ActiveHop hop, Context context, BooleanSupplier wanted) {
    this.hop = hop;
    this.context = context;
    this.listener =
        unused -> {
          if (wanted.getAsBoolean()) {
            send();
          }
        };
  }

  /**
   * Watches the {@code context} of an inbound call or an entry for the current thread. Returns null
   * if the hop is only observed, or if the thread is a transport's.
   *
   * @param wanted asked when the Context is cancelled, before the interrupt
   */
  public static @Nullable Interruption start(
      ActiveHop hop, Context context, BooleanSupplier wanted) {
    // An entry's own timeout is enforced in any mode, so the hop's mode has to be asked for.
    if (Scopes.under(context).modeOf(Limits.NONE) == Mode.OBSERVE) {
      return null;
    }
    if (onTransportThread()) {
      warn(
          hop,
          "has run on a transport's thread, which is never interrupted; give its handler an"
              + " executor");
      return null;
    }
    Interruption interruption = new Interruption(hop, context, wanted);
    context.addListener(interruption.listener, Runnable::run);
    return interruption;
  }

  /** Does as {@link #start} if {@code context} is that of an entry whose policy asks for it. */
  public static @Nullable Interruption ofEntry(Context context) {
    ActiveHop hop = ActiveHop.of(context);
    if (hop == null || hop.kind() != Hop.Kind.ENTRY) {
      return null;
    }
    boolean asked = hop.settings().entries().limitsOf(hop.method(), Limits.NONE).interrupt();
    return asked ? start(hop, context, () -> true) : null;
  }

  /** Warns that the handler of {@code hop} is a coroutine, which has no one thread. */
  public static void warnOfCoroutine(ActiveHop hop) {
    warn(
        hop,
        "is a coroutine, which is cancelled and never interrupted; put its blocking code in"
            + " runInterruptible");
  }

  /** Does as {@link #stop} for an entry that goes on elsewhere, and warns if it then runs out. */
  public void leave() {
    stop();
    if (!context.isCancelled()) {
      context.addListener(unused -> warnIfRanOut(), Runnable::run);
    }
  }

  private void warnIfRanOut() {
    if (Cancellations.statusOf(context).getCode() == Status.Code.DEADLINE_EXCEEDED) {
      warn(
          hop,
          "ran out of time after it had left its thread, so nothing was interrupted; in a"
              + " coroutine, put blocking code in runInterruptible");
    }
  }

  private static void warn(ActiveHop hop, String why) {
    Section section = hop.kind() == Hop.Kind.ENTRY ? Section.ENTRIES : Section.INBOUND;
    hop.owner().audit().cannotInterrupt(section, hop.method(), why);
  }

  /** Stops watching, and clears the interrupt if this sent one. */
  public void stop() {
    boolean clears;
    synchronized (this) {
      clears = sent && !stopped;
      stopped = true;
    }
    context.removeListener(listener);
    if (clears && thread.equals(Thread.currentThread())) {
      Thread.interrupted();
    }
  }

  private synchronized void send() {
    if (!stopped) {
      sent = true;
      thread.interrupt();
    }
  }

  /**
   * Neither a thread's class nor the server's executor tells: the application may make the event
   * loop's threads, and a full pool may run a task on the thread that submits it.
   */
  private static boolean onTransportThread() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames
                    .map(StackWalker.StackFrame::getClassName)
                    .anyMatch(Interruption::isTransport));
  }

  private static boolean isTransport(String className) {
    return TRANSPORTS.stream().anyMatch(className::contains);
  }
}
