package io.deadlinebudget.spring.actuator;

import java.util.List;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;

/**
 * Refuses a change that has a key which the endpoint does not know. Actuator would drop the key, so
 * that a change meant for one name could switch the whole service.
 */
final class UnknownKeys implements OperationInvokerAdvisor {
  @Override
  public OperationInvoker apply(
      EndpointId endpoint,
      OperationType type,
      OperationParameters parameters,
      OperationInvoker invoker) {
    if (!endpoint.equals(EndpointId.of(BudgetEndpoint.ID)) || type == OperationType.READ) {
      return invoker;
    }
    List<String> known = parameters.stream().map(OperationParameter::getName).toList();
    return request -> {
      List<String> unknown =
          request.getArguments().keySet().stream().filter(key -> !known.contains(key)).toList();
      return unknown.isEmpty()
          ? invoker.invoke(request)
          : BudgetWebEndpoint.refusal("the keys " + unknown + " are unknown; write " + known);
    };
  }
}
