package io.deadlinebudget.internal.grpc.attempts;

import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * What happens to a channel that its calls cannot learn from their attempts: it shuts down, or its
 * resolver gives a first answer. Any thread may call it.
 */
public final class Lifecycle {
  private final Executor spare;
  private final Set<Watcher<?, ?>> watchers = ConcurrentHashMap.newKeySet();

  /** The calls that may yet start an attempt, and one more until the channel is shut down. */
  private final AtomicInteger holds = new AtomicInteger(1);

  private final AtomicReference<@Nullable Runnable> realShutdown = new AtomicReference<>();
  private volatile boolean aborted;
  private volatile boolean awaitsConfig;
  private volatile boolean resolved;

  /** Takes the executor for a shutdown that was put off, which may fall due under gRPC's locks. */
  public Lifecycle(Executor spare) {
    this.spare = spare;
  }

  /** Refuses new calls, and runs {@code shutdown} once no call can need another attempt. */
  public void shutDown(Runnable shutdown) {
    if (realShutdown.compareAndSet(null, shutdown) && holds.decrementAndGet() == 0) {
      shutdown.run();
    }
  }

  public boolean isShutDown() {
    return realShutdown.get() != null;
  }

  /** Ends the calls that are between attempts. */
  public void abort() {
    aborted = true;
    watchers.forEach(Watcher::onChannelChange);
  }

  /** Says whether the config is still to come from the resolver, and tells the calls that wait. */
  public void setAwaitsConfig(boolean awaits) {
    awaitsConfig = awaits;
    watchers.forEach(Watcher::onChannelChange);
  }

  public boolean awaitsConfig() {
    return awaitsConfig;
  }

  boolean isAborted() {
    return aborted;
  }

  /** Returns whether any call has got past name resolution, so that no later one waits for it. */
  boolean isResolved() {
    return resolved;
  }

  void markResolved() {
    if (!resolved) {
      resolved = true;
    }
  }

  /** Keeps the channel open until {@link #release}. Returns false if it is shut down. */
  boolean hold() {
    return !isShutDown() && holds.getAndUpdate(held -> held == 0 ? 0 : held + 1) > 0;
  }

  void release() {
    if (holds.decrementAndGet() == 0) {
      spare.execute(Objects.requireNonNull(realShutdown.get()));
    }
  }

  void watch(Watcher<?, ?> watcher) {
    watchers.add(watcher);
  }

  void unwatch(Watcher<?, ?> watcher) {
    watchers.remove(watcher);
  }
}
