package io.deadlinebudget.internal.settings;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.Mode;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The settings in force, which can be replaced while the service runs. Any thread may call it.
 * Reading takes no lock. Changes are made one at a time under the monitor, each whole or not at
 * all.
 */
public final class LivePolicy {
  private static final Logger logger = Logger.getLogger(LivePolicy.class.getName());

  private final Events events;
  private final SettingsAudit audit;
  private final List<Runnable> onChange = new CopyOnWriteArrayList<>();
  private final AtomicBoolean saidOff = new AtomicBoolean();
  private volatile Settings settings;
  private volatile boolean off;

  @GuardedBy("this")
  private Layers layers;

  public LivePolicy(Layers layers, Events events, Threads threads) {
    this.audit = new SettingsAudit(this::settings, threads::execute);
    this.events = events;
    this.layers = layers;
    this.settings = Settings.of(layers.merged());
    audit.policyChanged();
  }

  public Settings settings() {
    return settings;
  }

  public SettingsAudit audit() {
    return audit;
  }

  /** Keeps the settings as they are for good, for a library that is switched off. */
  public void switchOff() {
    off = true;
  }

  boolean isOff() {
    return off;
  }

  /** Has {@code follower} run after each change, under no lock. */
  public void onChange(Runnable follower) {
    onChange.add(follower);
  }

  /** Replaces the file's layer, or reports and throws the reason why it cannot. */
  public void update(BudgetPolicy file) {
    try {
      change(was -> was.withFile(file));
    } catch (IllegalArgumentException bad) {
      reportRefusal(bad);
      throw bad;
    }
  }

  /** Replaces the top layer, or throws the reason why it cannot. */
  public void override(BudgetPolicy overrides) {
    change(was -> was.withOverrides(overrides));
  }

  /** Switches the mode of a name, or of {@code *}. Null takes it away. */
  public void setMode(String name, @Nullable Mode mode) {
    change(was -> was.withMode(name, mode));
  }

  /** Says what a name gets, and where each value comes from. */
  public synchronized String explain(Section section, String name) {
    return new Explanation(layers, settings, section, name).text(audit.configOf(name));
  }

  void reportRefusal(Exception cause) {
    events.tell(listener -> listener.onConfigRefused(cause));
  }

  private void change(UnaryOperator<Layers> change) {
    if (off) {
      if (!saidOff.getAndSet(true)) {
        logger.warning("Deadline Budget is switched off, so it ignores policies and modes");
      }
      return;
    }
    boolean sharingChanged;
    synchronized (this) {
      Layers next = change.apply(layers);
      Settings before = settings;
      settings = Settings.of(next.merged());
      layers = next;
      audit.hiddenByOverrides(next.hidden());
      sharingChanged =
          !before.retryBudget().sharedName().equals(settings.retryBudget().sharedName());
    }
    if (sharingChanged) {
      logger.info(
          "The new $.retryBudget.sharedAs holds only for channels that are built from now on");
    }
    onChange.forEach(Runnable::run);
    audit.policyChanged();
  }
}
