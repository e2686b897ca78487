package io.deadlinebudget.internal.wire;

import io.deadlinebudget.internal.lookup.ServiceNames;
import io.deadlinebudget.policy.Priority;
import io.grpc.Metadata;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The headers that tell a server whom to shed first: the request's priority and cohort, and the
 * caller's name. Peers may send anything in them, and a bad one reads as absent.
 */
public final class PriorityHeaders {
  /** Cohorts are numbered from zero up to, but not including, this. */
  public static final int COHORTS = 128;

  /** The cohort of a request that has none yet. */
  public static final int NO_COHORT = -1;

  private static final Metadata.Key<String> PRIORITY =
      Metadata.Key.of("deadline-budget-priority", Metadata.ASCII_STRING_MARSHALLER);
  private static final Metadata.Key<String> CALLER =
      Metadata.Key.of("deadline-budget-caller", Metadata.ASCII_STRING_MARSHALLER);

  /** What the priority header says. */
  public record Rank(Priority priority, int cohort) {}

  /** There are few values, so all are made once, and a call neither parses nor builds one. */
  private static final Map<String, Rank> RANKS = new HashMap<>();

  private static final String[][] TEXTS = new String[Priority.values().length][COHORTS + 1];

  static {
    for (Priority priority : Priority.values()) {
      for (int cohort = NO_COHORT; cohort < COHORTS; cohort++) {
        String text = priority.label() + (cohort == NO_COHORT ? "" : ";" + cohort);
        RANKS.put(text, new Rank(priority, cohort));
        textsOf(priority)[cohort + 1] = text;
      }
    }
  }

  private PriorityHeaders() {}

  /** Returns the priority and cohort that a caller sent, if any. */
  public static @Nullable Rank rank(Metadata headers) {
    return RANKS.get(headers.get(PRIORITY));
  }

  /** Returns the name that a caller gave for itself, if any. */
  public static @Nullable String caller(Metadata headers) {
    String name = headers.get(CALLER);
    return name != null && ServiceNames.isValid(name) ? name : null;
  }

  /** Names the caller. With no priority, the server takes that of its own policy. */
  public static void write(
      Metadata headers, String caller, @Nullable Priority priority, int cohort) {
    headers.discardAll(CALLER);
    headers.put(CALLER, caller);
    if (priority != null) {
      headers.discardAll(PRIORITY);
      headers.put(PRIORITY, textsOf(priority)[cohort + 1]);
    }
  }

  /** Removes both headers, which a proxy may have copied from its own caller. */
  public static void clear(Metadata headers) {
    headers.discardAll(CALLER);
    headers.discardAll(PRIORITY);
  }

  @SuppressWarnings("EnumOrdinal") // The index never leaves this class.
  private static String[] textsOf(Priority priority) {
    return TEXTS[priority.ordinal()];
  }
}
