package io.deadlinebudget.internal.admission;

/**
 * The experiment with which a limit begins. If the calls that it admits are no quicker than those
 * before it, they were not waiting for each other. Not thread-safe.
 */
final class Trial {
  enum Finding {
    NOT_YET,
    HELPS,
    DOES_NOT_HELP,
    ALL_MISS
  }

  /** A limit helps if latency falls to this share of what it was, and few calls miss. */
  static final double FELL = 0.8;

  static final double TOO_MANY_MISSES = 0.25;

  /** If latency falls to this share, it helps even if many calls still miss. */
  private static final double FELL_FAR = 0.6;

  /** The latency to beat is at least this share of the patience, since less is no trouble. */
  private static final double NO_TROUBLE = 0.4;

  /** The relative error that the sample aims for. */
  private static final double ERROR = 0.11;

  /** Hits add chance to a sample, so it grows with their share, up to this one. */
  private static final double MOST_HITS = 0.7;

  /**
   * A trial sheds hits for as long as it lasts, so then it is given up after this many patiences.
   */
  private static final int LONGEST_WITH_HITS = 4;

  final Sample sample;
  private final Suspicion cause;
  private final long start;

  Trial(Suspicion cause, long now) {
    double others = 1 - Math.min(MOST_HITS, cause.hitShare());
    this.sample =
        new Sample((int) (cause.leastVariance() / Math.pow(ERROR * others, 2)), cause.patience());
    this.cause = cause;
    this.start = now;
  }

  /** It ends as soon as it cannot pass, because a trial that does not help costs answers. */
  Finding judge(long now) {
    double least =
        sample.leastLatency(now) / Math.max(cause.latency(), NO_TROUBLE * cause.patience());
    boolean cannotPass =
        least >= FELL || (least >= FELL_FAR && sample.leastShareMissed() > TOO_MANY_MISSES);
    boolean costly = cause.hasHits() && now - start > LONGEST_WITH_HITS * cause.patience();
    if (costly || (cannotPass && sample.inTime() > 0)) {
      return Finding.DOES_NOT_HELP;
    }
    if (!sample.isComplete(now)) {
      return Finding.NOT_YET;
    }
    if (sample.inTime() == 0) {
      return Finding.ALL_MISS;
    }
    return least < FELL_FAR || sample.latency(now) <= FELL * cause.latency()
        ? Finding.HELPS
        : Finding.DOES_NOT_HELP;
  }
}
