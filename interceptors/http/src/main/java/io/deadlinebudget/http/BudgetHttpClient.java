package io.deadlinebudget.http;

import java.net.http.HttpClient;
import java.util.Objects;

/**
 * Makes the JDK's client end each exchange with the current budget, or when the caller leaves, the
 * body included, however it is read.
 *
 * <p>A timeout is an {@link java.net.http.HttpTimeoutException} that carries the verdict, and a
 * caller that has left is a plain {@link java.io.IOException}. With no budget current, nothing
 * changes, and WebSockets are never limited.
 */
public final class BudgetHttpClient {
  private BudgetHttpClient() {}

  /** Returns a client that sends through {@code client}. Closing either closes both. */
  public static HttpClient wrap(HttpClient client) {
    return wrap(client, ClientOptions.defaults());
  }

  /** Does as {@link #wrap(HttpClient)}, with other headers or with external hosts. */
  public static HttpClient wrap(HttpClient client, ClientOptions options) {
    return new JdkClient(
        Objects.requireNonNull(client, "client"), Objects.requireNonNull(options, "options"));
  }
}
