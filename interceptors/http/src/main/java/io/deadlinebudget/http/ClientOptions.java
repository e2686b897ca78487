package io.deadlinebudget.http;

import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** What an HTTP client tells the hosts that it calls. Immutable. */
public final class ClientOptions {
  private static final ClientOptions DEFAULTS =
      new ClientOptions(List.of(DeadlineHeader.GRPC_TIMEOUT), List.of());

  /** A name or an IPv4 address, with or without a leading wildcard; an IPv6 address; or all. */
  private static final Pattern HOSTS =
      Pattern.compile("(\\*\\.)?[a-z0-9_][a-z0-9_.-]*|\\[[0-9a-f:.]+]|\\*");

  private final List<DeadlineHeader> headers;
  private final List<String> externalHosts;

  private ClientOptions(List<DeadlineHeader> headers, List<String> externalHosts) {
    this.headers = headers;
    this.externalHosts = externalHosts;
  }

  /** Sends {@code grpc-timeout}, the request's priority and this service's name to every host. */
  public static ClientOptions defaults() {
    return DEFAULTS;
  }

  /** Sets the headers that carry the time left. With none, no host is told. */
  public ClientOptions withHeaders(Collection<DeadlineHeader> headers) {
    return new ClientOptions(List.copyOf(headers), externalHosts);
  }

  /**
   * Sets the hosts outside your organisation, which are told neither the request's priority nor
   * this service's name. Each is a host, {@code *.example.com} for all below a domain, or {@code
   * *}.
   */
  public ClientOptions withExternalHosts(Collection<String> hosts) {
    List<String> patterns = hosts.stream().map(ClientOptions::canonical).toList();
    for (String pattern : patterns) {
      if (!HOSTS.matcher(pattern).matches()) {
        throw new IllegalArgumentException(
            "an external host must be like api.example.com, *.example.com or *, with no scheme,"
                + " port or path, but was \""
                + pattern
                + "\"");
      }
    }
    return new ClientOptions(headers, patterns);
  }

  List<DeadlineHeader> headers() {
    return headers;
  }

  boolean isExternal(String host) {
    String name = canonical(host);
    return externalHosts.stream()
        .anyMatch(
            pattern ->
                pattern.startsWith("*")
                    ? name.endsWith(pattern.substring(1))
                    : name.equals(pattern));
  }

  /** Gives one spelling to a host, whatever its case, final dot, or brackets round IPv6. */
  static String canonical(String host) {
    String name = host.toLowerCase(Locale.ROOT);
    if (name.endsWith(".")) {
      return name.substring(0, name.length() - 1);
    }
    boolean bareIpv6 = name.indexOf(':') != name.lastIndexOf(':') && !name.startsWith("[");
    return bareIpv6 ? "[" + name + "]" : name;
  }
}
