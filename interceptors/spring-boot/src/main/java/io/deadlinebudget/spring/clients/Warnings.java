package io.deadlinebudget.spring.clients;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.logging.Logger;

/** Says where a client cannot keep to the budget, once for each cause. Thread-safe. */
final class Warnings {
  private static final Logger logger = Logger.getLogger(Warnings.class.getName());
  private static final Set<String> GIVEN = ConcurrentHashMap.newKeySet();

  private Warnings() {}

  static void unknownRequest(Class<?> type) {
    once(
        "The budget can stop a "
            + type.getName()
            + " only by an interrupt, which its client may ignore. Use the request factory of the"
            + " JDK, Apache HttpClient, Jetty or Reactor Netty");
  }

  static void factoryReplaced() {
    once(
        "An HTTP client's calls have no budget, because its request factory was replaced, as after"
            + " mutate(). Set the factory on the builder that Spring Boot injects");
  }

  private static void once(String warning) {
    if (GIVEN.add(warning)) {
      logger.warning(warning);
    }
  }
}
