package io.deadlinebudget.event;

import java.util.Optional;

/**
 * A level that can be read at any time, from any thread. Its channel or service keeps it alive, so
 * a listener may hold it weakly. Only the library implements this; it may gain methods.
 */
public interface Gauge {
  /** What a gauge measures. Later releases may add more. */
  enum Kind {
    /** The tokens in a channel's retry budget. */
    RETRY_TOKENS,
    /** The bytes that a channel's calls keep for replay. */
    BUFFERED_BYTES,
    /** The most handlers that admission lets run. */
    ADMISSION_LIMIT,
    /** The calls that hold a permit. */
    ADMISSION_RUNNING,
    /** The calls that wait for a permit. */
    ADMISSION_QUEUE,

    /** The replicas that a channel's {@code deadline_budget} policy can send calls to. */
    REPLICAS,

    /** The replicas that it is avoiding, because they fail or are slow. */
    REPLICAS_AVOIDED
  }

  /** Returns what this gauge measures. */
  Kind kind();

  /** Returns the name of the service. */
  String service();

  /**
   * Returns the channel's authority, for a channel's gauge; channels may have the same one. For an
   * admission limit of its own, it is the name of the gRPC service, method or route.
   */
  Optional<String> target();

  /** Returns the level now. */
  double value();
}
