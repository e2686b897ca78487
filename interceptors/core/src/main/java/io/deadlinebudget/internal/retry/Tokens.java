package io.deadlinebudget.internal.retry;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.policy.RetryBudget;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The balance of a retry budget, in millionths of a token. It is handed the time. Any thread may
 * use it.
 */
public final class Tokens {
  private static final double UNITS_PER_TOKEN = 1e6;
  private static final double NANOS_PER_SECOND = 1e9;

  /** A busy channel has more calls to save in a short outage, so it may hold more tokens. */
  private static final double CAPACITY_PER_RECENT_SUCCESS = 0.3;

  /** Credit reaches at least this far, since a slow channel's capacity is soon lost to bad luck. */
  private static final double LEAST_CREDIT_LIMIT = 50;

  /** Short beside the second in which a success fades, so that counting it late changes nothing. */
  private static final long BATCH_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  /** Written under the monitor. */
  private volatile RetryBudget settings;

  /** Negative after an overdraft. Written under the monitor. */
  private volatile long balance;

  @GuardedBy("this")
  private long highestBalance;

  @GuardedBy("this")
  private boolean savedACall;

  /** The count of successes, in which each fades by a factor of e in a second. */
  @GuardedBy("this")
  private double recentSuccesses;

  /** What time has earned beyond whole units. */
  @GuardedBy("this")
  private double fraction;

  /** Written under the monitor. */
  private volatile long updatedAt;

  /** The successes of first attempts that have come since then. */
  private final AtomicLong uncounted = new AtomicLong();

  /** Whether a healthy call is on its way to the lock, so that no other waits behind it. */
  private final AtomicBoolean countingBatch = new AtomicBoolean();

  final Outlook outlook;

  public Tokens(RetryBudget settings, long now) {
    this.settings = settings;
    this.balance = units(settings.initialTokens());
    this.highestBalance = balance;
    this.updatedAt = now;
    this.outlook = new Outlook(now);
  }

  /** Returns the settings that the balance follows. */
  public RetryBudget settings() {
    return settings;
  }

  /** Goes on under other settings, with as much of the balance as they can hold. */
  public synchronized void follow(RetryBudget next, long now) {
    advance(now);
    settings = next;
    add(0);
  }

  /** Counts a call that succeeded on an attempt with this charge. */
  public void earn(Charge charge, long now) {
    outlook.succeeded();
    // Every healthy call comes here, so most only leave a count for the next holder of the lock.
    if (charge != Charge.FIRST) {
      earnAtOnce(charge, now);
    } else if (now - updatedAt < BATCH_NANOS || !countingBatch.compareAndSet(false, true)) {
      uncounted.incrementAndGet();
    } else {
      try {
        earnAtOnce(charge, now);
      } finally {
        countingBatch.set(false);
      }
    }
  }

  private synchronized void earnAtOnce(Charge charge, long now) {
    advance(now);
    recentSuccesses++;
    if (charge.isRewarded(settings)) {
      savedACall = true;
      outlook.saved();
    }
    add((double) units(charge.earnings(settings)));
  }

  /**
   * Counts a call that the application has answered, though not yet or not at all with OK, if a
   * further attempt saved it. Returns whether it counted.
   */
  public boolean earnOnAnswer(Charge charge, long now) {
    outlook.succeeded();
    boolean counts = charge.isRewarded(settings);
    if (counts) {
      earn(charge, now);
    }
    return counts;
  }

  /** Returns whether a code is a healthy application's answer, such as NOT_FOUND. */
  public static boolean isApplicationError(Status.Code code) {
    return switch (code) {
      case INVALID_ARGUMENT,
          NOT_FOUND,
          ALREADY_EXISTS,
          PERMISSION_DENIED,
          FAILED_PRECONDITION,
          OUT_OF_RANGE ->
          true;
      default -> false;
    };
  }

  /** Returns whether the balance covers an attempt. On a healthy channel this takes no lock. */
  public boolean canPay(Charge charge, long now) {
    long cost = units(charge.cost(settings));
    return cost == 0 || balance >= cost || spendable(charge, now) >= cost;
  }

  /** Pays for an attempt if the balance covers it. */
  synchronized boolean tryPay(Charge charge, long now) {
    advance(now);
    boolean covered = canPay(charge, now);
    if (covered) {
      overdraw(charge, now);
    }
    return covered;
  }

  /** Pays for an attempt unless that would go past the deepest overdraft. */
  synchronized boolean tryOverdraw(Charge charge, long now) {
    advance(now);
    boolean covered = balance - units(charge.cost(settings)) >= floor();
    if (covered) {
      overdraw(charge, now);
    }
    return covered;
  }

  /**
   * Pays for an attempt whatever the balance. The debt keeps a backend that cuts every call from
   * getting a fresh round of retries with each new token. It stops at about the capacity, so that
   * one lost connection under many calls cannot block retries for long.
   */
  public synchronized void overdraw(Charge charge, long now) {
    advance(now);
    balance = Math.max(floor(), balance - units(charge.cost(settings)));
  }

  /** Returns whether the numbers that were set leave room for lending to such an attempt. */
  boolean lendsTo(Charge charge) {
    RetryBudget budget = settings;
    return charge.isRewarded(budget) && !budget.hasFixedCapacity();
  }

  /** Returns whether less than half of the resting capacity is left. */
  boolean isLow(long now) {
    return level(now) < settings.capacity() / 2;
  }

  /** Returns the tokens held. */
  public synchronized double level(long now) {
    advance(now);
    return Math.max(0, balance) / UNITS_PER_TOKEN;
  }

  private synchronized long spendable(Charge charge, long now) {
    advance(now);
    return balance + (charge.isRewarded(settings) ? credit() : 0);
  }

  /**
   * A new channel has had no time to fill its capacity. If half of its attempts fail, a run of bad
   * luck can empty it, and it then loses ten calls for each token that it lacks. So once a retry
   * has saved a call, retries may borrow the part of the capacity that has never been filled.
   */
  @GuardedBy("this")
  private long credit() {
    boolean lends = savedACall && !settings.hasFixedCapacity();
    return lends
        ? Math.max(0, Math.max(units(LEAST_CREDIT_LIMIT), capacity()) - highestBalance)
        : 0;
  }

  @GuardedBy("this")
  private long floor() {
    return -units(settings.capacity()) - credit();
  }

  @GuardedBy("this")
  private long capacity() {
    double growth = settings.hasFixedCapacity() ? 0 : CAPACITY_PER_RECENT_SUCCESS * recentSuccesses;
    return units(settings.capacity() + growth);
  }

  @GuardedBy("this")
  private void advance(long now) {
    long successes = uncounted.getAndSet(0);
    recentSuccesses += (double) successes;
    add((double) successes * (double) units(settings.tokensPerSuccess()));

    double seconds = (now - updatedAt) / NANOS_PER_SECOND;
    // Another thread may have come first with a later reading of the clock.
    if (seconds > 0) {
      updatedAt = now;
      recentSuccesses *= Math.exp(-seconds);
      double earned = fraction + seconds * settings.tokensPerSecond() * UNITS_PER_TOKEN;
      double whole = Math.rint(earned);
      fraction = earned - whole;
      add(whole);
    }
  }

  @GuardedBy("this")
  private void add(double units) {
    balance = (long) Math.min((double) capacity(), balance + units);
    highestBalance = Math.max(highestBalance, balance);
  }

  private static long units(double tokens) {
    return Math.round(tokens * UNITS_PER_TOKEN);
  }
}
