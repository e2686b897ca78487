package io.deadlinebudget.spring.clients;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.logging.Logger;

/** Says where a client cannot keep to the budget, once for each cause. Thread-safe. */
final class Warnings {
  private static final Logger logger = Logger.getLogger(Warnings.class.getName());
  private static final Set<String> GIVEN = ConcurrentHashMap.newKeySet();

  private Warnings() {}

  static void simpleFactory() {
    once(
        "The simple request factory cannot stop a read of a response's body. A call ends at the"
            + " first byte after its budget, or up to one more budget late if none comes. Use"
            + " another, such as spring.http.clients.imperative.factory=jdk");
  }

  static void jdkConnector() {
    once(
        "WebClient's JDK connector passes on no cancellation of a response's body. A call ends"
            + " with its budget, but keeps its connection until the body ends. Use another, such"
            + " as spring.http.clients.reactive.connector=reactor");
  }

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
