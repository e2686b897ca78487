package io.deadlinebudget.event;

import java.util.Locale;

/** A limit that can end a call. Peers of every release must read these, so the set is fixed. */
public enum Limit {
  /** The hop's cap, a scope's cap, or the service config's {@code timeout}. */
  CAP,
  /** The default timeout of a call that had no deadline. */
  DEFAULT,
  /** The caller's deadline, less the reserve for a downstream call. */
  INHERITED,
  /** The stub's own deadline, or the time given to an entry or a detached scope. */
  EXPLICIT,
  /** The service config's {@code perAttemptRecvTimeout}. */
  ATTEMPT,
  /** Less was left than the call needs to be useful. */
  MINIMUM,
  /** Admission shed the call. */
  OVERLOAD;

  private final String label = name().toLowerCase(Locale.ROOT);

  /** Returns the lower-case word used in descriptions, trailers and metrics. */
  public String label() {
    return label;
  }
}
