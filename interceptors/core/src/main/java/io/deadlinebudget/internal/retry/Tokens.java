package io.deadlinebudget.internal.retry;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.policy.RetryBudget;

/**
 * The balance of a retry budget, in millionths of a token. It is handed the time. The monitor
 * guards changes; a success that finds it full, as on a healthy channel, takes no lock.
 */
public final class Tokens {
  private static final double UNITS = 1e6;

  private final RetryBudget settings;
  private final long capacity;
  private volatile long balance;

  @GuardedBy("this")
  private long earnedUntil;

  public Tokens(RetryBudget settings, long now) {
    this.settings = settings;
    this.capacity = units(settings.capacity());
    this.balance = units(settings.initialTokens());
    this.earnedUntil = now;
  }

  /** Returns the settings that the balance follows. */
  public RetryBudget settings() {
    return settings;
  }

  public void earnSuccess() {
    if (balance < capacity) {
      synchronized (this) {
        balance = Math.min(capacity, balance + units(settings.tokensPerSuccess()));
      }
    }
  }

  public synchronized boolean trySpend(double cost, long now) {
    boolean pays = canSpend(cost, now);
    if (pays) {
      balance -= units(cost);
    }
    return pays;
  }

  public synchronized boolean canSpend(double cost, long now) {
    earnTime(now);
    return balance >= units(cost);
  }

  public synchronized double level(long now) {
    earnTime(now);
    return balance / UNITS;
  }

  @GuardedBy("this")
  private void earnTime(long now) {
    double earned = (now - earnedUntil) * settings.tokensPerSecond() * UNITS / 1e9;
    // Time that has not yet earned a whole unit keeps counting. A stale reading earns nothing.
    if (earned >= 1) {
      balance = (long) Math.min((double) capacity, balance + earned);
      earnedUntil = now;
    }
  }

  private static long units(double tokens) {
    return Math.round(tokens * UNITS);
  }
}
