package io.deadlinebudget.internal.wire;

import io.deadlinebudget.event.Verdict;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Writes status descriptions, which stay on one line whatever a peer put in them. */
public final class Descriptions {
  /** The trailer with a status's rich details, which repeat its code and its description. */
  public static final Metadata.Key<byte[]> DETAILS =
      Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER);

  private static final String VERDICT_OPENING = "verdict: service=";
  private static final Pattern BREAKS = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]+");

  private Descriptions() {}

  /**
   * Does as {@link #withVerdict(Status, Verdict)}, unless the status has rich details. Some clients
   * refuse details whose message differs from the description.
   */
  public static Status withVerdict(Status status, Metadata trailers, Verdict verdict) {
    return trailers.containsKey(DETAILS) ? status : withVerdict(status, verdict);
  }

  /** Opens the description with the verdict unless it has it already, and keeps its own text. */
  public static Status withVerdict(Status status, Verdict verdict) {
    String line = verdict.toString();
    String text = status.getDescription();
    if (text == null || text.isEmpty()) {
      return status.withDescription(line);
    }
    return status.withDescription(oneLine(text.contains(line) ? text : line + "; " + text));
  }

  /** Returns whether a text quotes any verdict. */
  public static boolean showsVerdict(@Nullable String text) {
    return text != null && text.contains(VERDICT_OPENING);
  }

  /** Turns line breaks and other control characters into spaces. */
  public static String oneLine(String text) {
    return BREAKS.matcher(text).replaceAll(" ");
  }
}
