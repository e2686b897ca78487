package io.deadlinebudget.check;

import java.util.Locale;

/**
 * One fault that a {@link ChainCheck} found.
 *
 * @param file the policy file or service config to change
 * @param path the JSON path in that file, which may be of a key that is still to be added
 * @param message what goes wrong, with the numbers, and what to change
 */
public record Finding(Severity severity, Kind kind, String file, String path, String message) {
  /** Whether a finding fails the check. */
  public enum Severity {
    /** A setting cannot be honoured. The check fails. */
    ERROR,
    /** The chain works, but perhaps not as it was meant to. */
    WARNING
  }

  /** What is wrong. Later releases may add more. */
  public enum Kind {
    /** A cap or a timeout is too short for the call's minimum, so every such call fails. */
    CAP_BELOW_MINIMUM,
    /** The deadline leaves a hop less than its minimum, even if nothing runs before it. */
    DEADLINE_BELOW_MINIMUM,
    /** Earlier steps can take the time that a later one needs. */
    SEQUENCE_CANNOT_FIT,
    /** The wait before a retry or a hedge leaves no time for it. */
    BACKOFF_CANNOT_FIT,
    /** Attempts that run to their timeout leave too little time for the next one. */
    ATTEMPT_CANNOT_FIT,
    /** No limit of its own ends a hop before the request's time is gone. */
    NO_BOUND,
    /** A setting that does nothing, or that limits what the check can tell. */
    SETTING
  }

  /** Returns the finding on one line, in the form that compilers use. */
  @Override
  public String toString() {
    return Text.printable(
        "%s: %s at %s: %s [%s]".formatted(word(severity), file, path, message, word(kind)));
  }

  static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
