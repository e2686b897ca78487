package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.JsonException;

/**
 * A service config that was refused. The message gives the place, the value and what is allowed.
 */
public final class ServiceConfigException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  private final String path;

  ServiceConfigException(String origin, JsonException refusal) {
    super(refusal.messageAbout(origin));
    this.path = refusal.path();
  }

  /**
   * The JSON path of the fault, such as {@code $.methodConfig[0].timeout}; {@code $} is the root.
   */
  public String path() {
    return path;
  }
}
