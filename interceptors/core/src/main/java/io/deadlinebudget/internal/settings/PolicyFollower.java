package io.deadlinebudget.internal.settings;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.policy.BudgetPolicy;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Future;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Applies a policy file whenever it changes. It reads the file again and again, because a watch on
 * the file misses a symlink that is swapped further up the path, as Kubernetes does, and two quick
 * writes can leave the same time stamp.
 *
 * <p>Any thread may close it. Looks at the file run one after another, on the service's threads.
 */
public final class PolicyFollower implements Closeable {
  private static final Logger logger = Logger.getLogger(PolicyFollower.class.getName());
  private static final long PERIOD_MILLIS = 500;

  private final Path file;
  private final LivePolicy policy;
  private final Threads threads;
  private volatile boolean closed;
  private volatile @Nullable Future<?> timer;

  /** The last policy, or why there was none, so that each fault is reported once. */
  private volatile String last = "";

  private PolicyFollower(Path file, LivePolicy policy, Threads threads) {
    this.file = file;
    this.policy = policy;
    this.threads = threads;
  }

  /** Applies the file and starts to follow it. There is no good policy yet, so a bad one throws. */
  public static PolicyFollower start(Path file, LivePolicy policy, Threads threads)
      throws IOException {
    PolicyFollower follower = new PolicyFollower(file, policy, threads);
    BudgetPolicy first = BudgetPolicy.read(file);
    policy.update(first);
    follower.last = first.toJson();
    if (!policy.isOff()) {
      follower.lookLater();
    }
    return follower;
  }

  @Override
  public void close() {
    closed = true;
    Future<?> pending = timer;
    if (pending != null) {
      pending.cancel(false);
    }
  }

  private void lookLater() {
    timer = threads.scheduler().schedule(this::look, PERIOD_MILLIS, MILLISECONDS);
  }

  private void look() {
    if (closed) {
      return;
    }
    try {
      BudgetPolicy read = BudgetPolicy.read(file);
      if (isNew(read.toJson())) {
        apply(read);
      }
    } catch (IOException | IllegalArgumentException bad) {
      if (isNew(bad.toString())) {
        warn(bad);
        policy.reportRefusal(bad);
      }
    } finally {
      lookLater();
    }
  }

  private void apply(BudgetPolicy read) {
    try {
      policy.update(read);
      logger.info("The policy in " + Printable.file(file) + " is in force");
    } catch (IllegalArgumentException reported) {
      warn(reported);
    }
  }

  private boolean isNew(String seen) {
    boolean changed = !seen.equals(last);
    last = seen;
    return changed;
  }

  private void warn(Exception cause) {
    logger.warning(
        "The update of "
            + Printable.file(file)
            + " is refused, and the last good policy stays: "
            + cause);
  }
}
