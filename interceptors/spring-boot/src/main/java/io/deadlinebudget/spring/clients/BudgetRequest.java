package io.deadlinebudget.spring.clients;

import io.deadlinebudget.http.ClientOptions;
import io.deadlinebudget.http.OutboundExchange;
import io.grpc.Context;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpResponse;

/** A request that is sent under the current budget. One thread uses it. */
final class BudgetRequest implements ClientHttpRequest, StreamingHttpOutputMessage {
  private final ClientHttpRequest request;
  private final ClientOptions options;

  /** A body for a request that cannot stream, which is written just before it is sent. */
  private @Nullable Body unwritten;

  BudgetRequest(ClientHttpRequest request, ClientOptions options) {
    this.request = request;
    this.options = options;
  }

  @Override
  public ClientHttpResponse execute() throws IOException {
    if (unwritten != null) {
      unwritten.writeTo(request.getBody());
    }
    String host = OutboundExchange.hostOf(getURI());
    OutboundExchange exchange = OutboundExchange.start(Context.current(), host, options);
    if (exchange == null) {
      return request.execute();
    }
    exchange.check();
    writeHeaders(exchange, host, getHeaders());
    return BudgetResponse.await(request, exchange);
  }

  static void writeHeaders(OutboundExchange exchange, String host, HttpHeaders headers) {
    exchange.writeHeaders(
        host,
        headers::getFirst,
        (name, value) -> {
          if (value == null) {
            headers.remove(name);
          } else {
            headers.set(name, value);
          }
        });
  }

  @Override
  public void setBody(Body body) {
    if (request instanceof StreamingHttpOutputMessage streaming) {
      streaming.setBody(body);
    } else {
      unwritten = body;
    }
  }

  @Override
  public OutputStream getBody() throws IOException {
    return request.getBody();
  }

  @Override
  public HttpMethod getMethod() {
    return request.getMethod();
  }

  @Override
  public URI getURI() {
    return request.getURI();
  }

  @Override
  public Map<String, Object> getAttributes() {
    return request.getAttributes();
  }

  @Override
  public HttpHeaders getHeaders() {
    return request.getHeaders();
  }
}
