package io.deadlinebudget.internal.grpc.attempts;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.deadlinebudget.internal.grpc.Outgoing;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A call's one timer, guarded by the call's lock. Its event runs where the call's callbacks do,
 * since it may start an attempt or end the call, and never once the alarm has been cleared.
 */
final class Alarm {
  private final Outgoing<?, ?> outgoing;
  private final Consumer<Consumer<Effects>> underLock;
  private @Nullable Future<?> timer;
  private int cleared;

  Alarm(Outgoing<?, ?> outgoing, Consumer<Consumer<Effects>> underLock) {
    this.outgoing = outgoing;
    this.underLock = underLock;
  }

  void set(long delay, Consumer<Effects> event) {
    clear();
    int mine = cleared;
    Consumer<Effects> unlessCleared =
        then -> {
          if (cleared == mine) {
            clear();
            event.accept(then);
          }
        };
    Runnable fire = () -> outgoing.post(() -> underLock.accept(unlessCleared));
    timer = outgoing.service().threads().scheduler().schedule(fire, delay, NANOSECONDS);
  }

  boolean isSet() {
    return timer != null;
  }

  void clear() {
    if (timer != null) {
      timer.cancel(false);
      timer = null;
      cleared++;
    }
  }
}
