package io.deadlinebudget.internal.log;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Limit;
import io.deadlinebudget.event.Outcome;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.settings.Settings;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.spi.Origin;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Logs the verdicts that a service decides and those that it answers with. An outage ends many
 * calls alike, so each hop gets one line in an interval for each cause. Any thread may call it.
 */
public final class VerdictLog implements BudgetListener {
  private static final Logger logger = Logger.getLogger("io.deadlinebudget.verdicts");
  private static final Duration INTERVAL = Duration.ofSeconds(10);

  /**
   * Bounds the rate even if a service names its scopes after URLs, or a peer invents verdicts. The
   * rest share a line.
   */
  private static final int MOST_TOPICS = 100;

  /** The cause is where the limit fired, so that one outage does not hide another. */
  private record Topic(Hop.Kind kind, String label, String cause, Limit limit) {}

  private static final class LastLine {
    long written;
    long skippedSince;

    boolean isRecent(long now) {
      return now - written < INTERVAL.toNanos();
    }
  }

  private final Deadline.Ticker ticker;

  @GuardedBy("this")
  private final Map<Topic, LastLine> topics = new HashMap<>();

  public VerdictLog(Deadline.Ticker ticker) {
    this.ticker = ticker;
  }

  /** Logs that a service has started, so that a silent log is known to mean no verdicts. */
  public static void started(String service, Settings settings) {
    logger.info(
        "%s logs its verdicts: mode=%s edge=%s %s"
            .formatted(service, word(settings.mode()), settings.edge(), settings.reserve()));
  }

  @Override
  public void onHopEnd(Hop hop, Outcome outcome) {
    Verdict verdict = outcome.verdict().orElse(null);
    boolean answers = hop.kind() == Hop.Kind.INBOUND || hop.kind() == Hop.Kind.ENTRY;
    if (verdict == null || (!answers && Origin.of(hop, verdict) == Origin.FORWARDED)) {
      return;
    }
    String cause = verdict.service() + " " + verdict.method();
    Long skipped = claimLine(new Topic(hop.kind(), hop.label(), cause, verdict.limit()));
    if (skipped != null) {
      logger.warning(
          "%s %s %s %s %s%s"
              .formatted(
                  hop.service(),
                  word(hop.kind()),
                  Descriptions.oneLine(hop.label()),
                  hop.enforced() ? "ended with" : "would have ended with",
                  verdict,
                  skipped == 0 ? "" : "; " + skipped + " more since the last such line"));
    }
  }

  /** Returns how many verdicts were skipped before this one, or null if it is skipped too. */
  private synchronized @Nullable Long claimLine(Topic own) {
    long now = ticker.nanoTime();
    if (!hasRoomFor(own)) {
      topics.values().removeIf(old -> old.skippedSince == 0 && !old.isRecent(now));
    }
    Topic topic = hasRoomFor(own) ? own : new Topic(own.kind, "", "", own.limit);
    LastLine last = topics.get(topic);
    if (last != null && last.isRecent(now)) {
      last.skippedSince++;
      return null;
    }
    LastLine next = new LastLine();
    next.written = now;
    topics.put(topic, next);
    return last == null ? 0 : last.skippedSince;
  }

  @GuardedBy("this")
  private boolean hasRoomFor(Topic topic) {
    return topics.size() < MOST_TOPICS || topics.containsKey(topic);
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }
}
