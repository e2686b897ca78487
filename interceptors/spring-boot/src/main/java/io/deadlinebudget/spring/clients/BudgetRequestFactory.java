package io.deadlinebudget.spring.clients;

import io.deadlinebudget.http.ClientOptions;
import java.io.IOException;
import java.net.URI;
import org.springframework.http.HttpMethod;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;

/**
 * Puts another factory's requests under the budget. It is no interceptor, since with any of those
 * Spring holds each request's whole body in memory. Thread-safe.
 */
record BudgetRequestFactory(ClientHttpRequestFactory factory, ClientOptions options)
    implements ClientHttpRequestFactory {

  static ClientHttpRequestFactory wrap(ClientHttpRequestFactory factory, ClientOptions options) {
    return factory instanceof BudgetRequestFactory
        ? factory
        : new BudgetRequestFactory(factory, options);
  }

  @Override
  public ClientHttpRequest createRequest(URI uri, HttpMethod method) throws IOException {
    return new BudgetRequest(factory.createRequest(uri, method), options);
  }
}
