package io.deadlinebudget.config;

/**
 * A service config that was refused. The message gives the place, the value and what is allowed.
 */
public final class ServiceConfigException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  private final String path;
  private final String problem;

  ServiceConfigException(String path, String problem) {
    this("service config", path, problem);
  }

  ServiceConfigException(String origin, ServiceConfigException refusal) {
    this(origin, refusal.path, refusal.problem);
  }

  private ServiceConfigException(String origin, String path, String problem) {
    super("Bad " + origin + " at " + path + ": " + problem);
    this.path = path;
    this.problem = problem;
  }

  /**
   * The JSON path of the fault, such as {@code $.methodConfig[0].timeout}; {@code $} is the root.
   */
  public String path() {
    return path;
  }
}
