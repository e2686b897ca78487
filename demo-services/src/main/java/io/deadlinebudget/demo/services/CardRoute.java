package io.deadlinebudget.demo.services;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.util.JsonFormat;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.demo.shop.Card;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * {@code GET /orders/{id}/card}: opens the budget where the request enters. Errors are fixed
 * sentences, so that an outside caller learns no internal name.
 */
public final class CardRoute implements HttpHandler {
  private static final String ROUTE = "GET /orders/{id}/card";
  private static final Pattern PATH = Pattern.compile("/orders/(.*)/card", Pattern.DOTALL);

  private final DeadlineBudgets budgets;
  private final GatewayService gateway;
  private final Duration timeout;

  /** Gives each request {@code timeout}. */
  public CardRoute(DeadlineBudgets budgets, GatewayService gateway, Duration timeout) {
    this.budgets = budgets;
    this.gateway = gateway;
    this.timeout = timeout;
  }

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      Matcher path = PATH.matcher(exchange.getRequestURI().getPath());
      if (!path.matches()) {
        fail(exchange, 404, "the only route is " + ROUTE);
      } else if (!exchange.getRequestMethod().equals("GET")) {
        exchange.getResponseHeaders().set("Allow", "GET");
        exchange.sendResponseHeaders(405, -1);
      } else {
        serve(exchange, OrderRequest.newBuilder().setId(path.group(1)).build());
      }
    }
  }

  private void serve(HttpExchange exchange, OrderRequest request) throws IOException {
    try (Budget.Scope scope = budgets.open(ROUTE, timeout)) {
      Card card = gateway.card(request);
      send(exchange, 200, "application/json", JsonFormat.printer().print(card));
    } catch (StatusRuntimeException e) {
      switch (e.getStatus().getCode()) {
        case DEADLINE_EXCEEDED -> fail(exchange, 504, "the request could not be served in time");
        case INVALID_ARGUMENT -> fail(exchange, 400, "an id has 1 to 64 printable characters");
        case NOT_FOUND -> fail(exchange, 404, "no such order");
        case UNAVAILABLE -> fail(exchange, 503, "try again later");
        default -> fail(exchange, 502, "the request could not be served");
      }
    }
  }

  private static void fail(HttpExchange exchange, int status, String why) throws IOException {
    send(exchange, status, "text/plain; charset=utf-8", why);
  }

  private static void send(HttpExchange exchange, int status, String type, String text)
      throws IOException {
    byte[] body = (text + "\n").getBytes(UTF_8);
    exchange.getResponseHeaders().set("Content-Type", type);
    exchange.getResponseHeaders().set("X-Content-Type-Options", "nosniff");
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }
}
