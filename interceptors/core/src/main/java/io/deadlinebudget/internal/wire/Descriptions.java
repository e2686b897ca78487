package io.deadlinebudget.internal.wire;

import io.deadlinebudget.event.Verdict;
import io.grpc.Status;
import java.util.regex.Pattern;

/** Writes status descriptions, which stay on one line whatever a peer put in them. */
public final class Descriptions {
  private static final String VERDICT_OPENING = "verdict: service=";
  private static final Pattern BREAKS = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]+");

  private Descriptions() {}

  /** Opens the description with the verdict unless it has it already, and keeps its own text. */
  public static Status withVerdict(Status status, Verdict verdict) {
    String line = verdict.toString();
    String text = status.getDescription();
    if (text == null || text.isEmpty()) {
      return status.withDescription(line);
    }
    return status.withDescription(oneLine(text.contains(line) ? text : line + "; " + text));
  }

  /** Returns whether the description quotes any verdict. */
  public static boolean showsVerdict(Status status) {
    String text = status.getDescription();
    return text != null && text.contains(VERDICT_OPENING);
  }

  /** Turns line breaks and other control characters into spaces. */
  public static String oneLine(String text) {
    return BREAKS.matcher(text).replaceAll(" ");
  }
}
