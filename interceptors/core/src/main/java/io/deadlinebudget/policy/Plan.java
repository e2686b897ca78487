package io.deadlinebudget.policy;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The downstream calls of a handler, for checking in a test or at start-up that their worst case
 * fits a budget. In the worst case every attempt runs to its cap and every backoff draws its
 * longest jitter. Immutable and thread-safe.
 *
 * <pre>{@code
 * Plan card =
 *     Plan.parallel(
 *         Plan.sequence(Plan.step("cache", ofMillis(50)), Plan.step("query", ofMillis(200))),
 *         Plan.step("payment", ofMillis(100)).withAttempts(2));
 * boolean fits = card.check(ofMillis(300), Reserve.fraction(0.10)).fits();
 * }</pre>
 *
 * <p>Times saturate at about 292 years, and a plan that long fits no budget.
 */
public abstract sealed class Plan {
  private static final long FOREVER = Long.MAX_VALUE;

  private final long worstNanos;

  private Plan(long worstNanos) {
    this.worstNanos = worstNanos;
  }

  /** One call, with a single attempt that takes at most {@code cap}. */
  public static Step step(String name, Duration cap) {
    Checks.require(!name.isBlank(), "a step's name", "some text", '"' + name + '"');
    return new Step(name, NANOSECONDS.convert(Checks.positive("cap", cap)), 1, Backoff.NONE);
  }

  /** Parts that run one after another, so that their times add up. */
  public static Plan sequence(Plan... parts) {
    List<Plan> all = List.of(parts);
    return new Group(all, true, all.stream().mapToLong(p -> p.worstNanos).reduce(0, Plan::add));
  }

  /** Parts that start together, so that the longest counts. */
  public static Plan parallel(Plan... parts) {
    List<Plan> all = List.of(parts);
    return new Group(all, false, all.stream().mapToLong(p -> p.worstNanos).reduce(0, Math::max));
  }

  /** Says whether the worst case fits in what {@code reserve} leaves of a positive budget. */
  public final Result check(Duration budget, Reserve reserve) {
    long whole = Math.min(NANOSECONDS.convert(Checks.positive("budget", budget)), FOREVER - 1);
    long available =
        whole - requireNonNull(reserve, "reserve").of(Duration.ofNanos(whole)).toNanos();
    return new Result(worstNanos, available, fitsIn(available) ? null : starved(available));
  }

  private boolean fitsIn(long nanos) {
    return worstNanos <= nanos;
  }

  /** Walks down a plan that does not fit, always into the first part that does not. */
  private Starved starved(long available) {
    Plan plan = this;
    long left = available;
    while (plan instanceof Group group) {
      for (Plan part : group.parts) {
        plan = part;
        if (!part.fitsIn(left)) {
          break;
        }
        if (group.inSequence) {
          left -= part.worstNanos;
        }
      }
    }
    return new Starved(((Step) plan).name, plan.worstNanos, left);
  }

  private static long add(long a, long b) {
    return a > FOREVER - b ? FOREVER : a + b;
  }

  private static String millis(long nanos) {
    return BigDecimal.valueOf(nanos, 6).stripTrailingZeros().toPlainString() + " ms";
  }

  private static final class Group extends Plan {
    private final List<Plan> parts;
    private final boolean inSequence;

    private Group(List<Plan> parts, boolean inSequence, long worstNanos) {
      super(worstNanos);
      this.parts = parts;
      this.inSequence = inSequence;
    }
  }

  private record Backoff(long initialNanos, long maxNanos, double multiplier) {
    static final Backoff NONE = new Backoff(0, 0, 1);
    static final double LONGEST_JITTER = 1.2;

    long worstNanosBefore(int retry) {
      double nanos = Math.min(initialNanos * Math.pow(multiplier, retry - 1), (double) maxNanos);
      return Math.round(nanos * LONGEST_JITTER);
    }
  }

  /** One call of a plan, with its retries. Immutable. */
  public static final class Step extends Plan {
    private static final int MAX_ATTEMPTS = 1000;

    private final String name;
    private final long capNanos;
    private final int attempts;
    private final Backoff backoff;

    private Step(String name, long capNanos, int attempts, Backoff backoff) {
      super(worstCase(capNanos, attempts, backoff));
      this.name = name;
      this.capNanos = capNanos;
      this.attempts = attempts;
      this.backoff = backoff;
    }

    /**
     * Makes up to this many attempts, from 1 (the default) to 1000. The step's cap is then the time
     * of each attempt, as {@code perAttemptRecvTimeout} is. A call whose retries all share one cap
     * is a step with a single attempt.
     */
    public Step withAttempts(int attempts) {
      Checks.require(
          attempts >= 1 && attempts <= MAX_ATTEMPTS, "attempts", "1 to " + MAX_ATTEMPTS, attempts);
      return new Step(name, capNanos, attempts, backoff);
    }

    /**
     * Waits between attempts as a {@code retryPolicy} does, with 20% added for jitter. There is no
     * wait by default.
     */
    public Step withBackoff(Duration initial, Duration max, double multiplier) {
      Checks.require(
          multiplier > 0 && Double.isFinite(multiplier),
          "backoff multiplier",
          "finite and more than 0",
          multiplier);
      long initialNanos = NANOSECONDS.convert(Checks.positive("initial backoff", initial));
      long maxNanos = NANOSECONDS.convert(Checks.positive("maximum backoff", max));
      return new Step(name, capNanos, attempts, new Backoff(initialNanos, maxNanos, multiplier));
    }

    private static long worstCase(long capNanos, int attempts, Backoff backoff) {
      long total = capNanos;
      for (int retry = 1; retry < attempts; retry++) {
        total = add(total, add(backoff.worstNanosBefore(retry), capNanos));
      }
      return total;
    }
  }

  /** The outcome of a {@linkplain #check check}, which prints as one line. Immutable. */
  public static final class Result {
    private final long worstNanos;
    private final long availableNanos;
    private final @Nullable Starved starved;

    private Result(long worstNanos, long availableNanos, @Nullable Starved starved) {
      this.worstNanos = worstNanos;
      this.availableNanos = availableNanos;
      this.starved = starved;
    }

    /** Whether the worst case is no longer than the time available. */
    public boolean fits() {
      return starved == null;
    }

    /** The longest that the whole plan can take. */
    public Duration worstCase() {
      return Duration.ofNanos(worstNanos);
    }

    /** The budget less the reserve. */
    public Duration available() {
      return Duration.ofNanos(availableNanos);
    }

    /** The first step, in the order written, that would be cut short. Empty if the plan fits. */
    public Optional<Starved> starved() {
      return Optional.ofNullable(starved);
    }

    @Override
    public String toString() {
      return "the worst case of %s %s in the %s left after the reserve%s"
          .formatted(
              millis(worstNanos),
              fits() ? "fits" : "does not fit",
              millis(availableNanos),
              fits() ? "" : ": " + starved);
    }
  }

  /** A step that gets less time than it can need. Immutable. */
  public static final class Starved {
    private final String name;
    private final long needsNanos;
    private final long getsNanos;

    private Starved(String name, long needsNanos, long getsNanos) {
      this.name = name;
      this.needsNanos = needsNanos;
      this.getsNanos = getsNanos;
    }

    /** The step's name. */
    public String name() {
      return name;
    }

    /** The step's own worst case, its retries included. */
    public Duration needs() {
      return Duration.ofNanos(needsNanos);
    }

    /** What is left for the step when those before it take their longest. May be zero. */
    public Duration gets() {
      return Duration.ofNanos(getsNanos);
    }

    @Override
    public String toString() {
      return name + " needs " + millis(needsNanos) + " and gets " + millis(getsNanos);
    }
  }
}
