package io.deadlinebudget.spring.clients;

import io.deadlinebudget.http.ClientOptions;
import io.deadlinebudget.http.DeadlineHeader;
import io.deadlinebudget.spring.internal.Property;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;

/**
 * The budget on the HTTP clients that Spring Boot's builders make.
 *
 * @param enabled Whether calls of RestClient, RestTemplate, WebClient and HTTP interfaces end with
 *     the budget.
 * @param headers Headers that carry the time left. The default is grpc-timeout.
 * @param externalHosts Hosts that are told neither the request's priority nor this service's name,
 *     such as api.example.com, *.example.com or *.
 */
@ConfigurationProperties(HttpClientProperties.PREFIX)
record HttpClientProperties(
    boolean enabled, @Nullable List<DeadlineHeader> headers, @Nullable List<String> externalHosts) {
  static final String PREFIX = "deadline-budget.http.client";
  static final Property ROOT = new Property(PREFIX);

  ClientOptions toOptions() {
    ClientOptions options =
        ROOT.child("headers").apply(ClientOptions.defaults(), headers, ClientOptions::withHeaders);
    return ROOT.child("external-hosts")
        .apply(options, externalHosts, ClientOptions::withExternalHosts);
  }
}
