package io.deadlinebudget.spring.actuator;

import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;

/** Puts the cause of a refusal in the body of the 400, which Boot's error page would leave out. */
@EndpointWebExtension(endpoint = BudgetEndpoint.class)
final class BudgetWebEndpoint {
  private final BudgetEndpoint endpoint;

  BudgetWebEndpoint(BudgetEndpoint endpoint) {
    this.endpoint = endpoint;
  }

  @WriteOperation
  WebEndpointResponse<Map<String, Object>> change(
      @Nullable String section,
      @Nullable String name,
      @Nullable String cap,
      @Nullable String mode) {
    return respond(() -> endpoint.change(section, name, cap, mode));
  }

  @DeleteOperation
  WebEndpointResponse<Map<String, Object>> undo(@Nullable String section, @Nullable String name) {
    return respond(() -> endpoint.undo(section, name));
  }

  static WebEndpointResponse<Map<String, Object>> refusal(String cause) {
    return new WebEndpointResponse<>(
        Map.of("error", cause), WebEndpointResponse.STATUS_BAD_REQUEST);
  }

  private static WebEndpointResponse<Map<String, Object>> respond(
      Supplier<Map<String, Object>> operation) {
    try {
      return new WebEndpointResponse<>(operation.get());
    } catch (IllegalArgumentException bad) {
      return refusal(String.valueOf(bad.getMessage()));
    }
  }
}
