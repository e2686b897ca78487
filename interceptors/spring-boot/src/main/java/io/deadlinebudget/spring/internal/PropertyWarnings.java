package io.deadlinebudget.spring.internal;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;

/**
 * A bean that logs the properties that do nothing, and keeps them for the Actuator endpoint.
 * Thread-safe.
 */
public final class PropertyWarnings {
  private static final Logger logger = Logger.getLogger(PropertyWarnings.class.getName());

  private final CopyOnWriteArrayList<String> warnings = new CopyOnWriteArrayList<>();

  /** Reports once that a property does nothing, and why. */
  public void add(Property property, String reason) {
    String warning = property.name() + " does nothing: " + reason;
    if (warnings.addIfAbsent(warning)) {
      logger.warning(warning);
    }
  }

  /** Returns the warnings so far. */
  public List<String> all() {
    return List.copyOf(warnings);
  }
}
