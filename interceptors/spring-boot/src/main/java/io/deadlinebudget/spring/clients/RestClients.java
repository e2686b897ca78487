package io.deadlinebudget.spring.clients;

import io.deadlinebudget.http.ClientOptions;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpRequestInitializer;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.RestClient;

/** Wraps whichever request factory a {@link RestClient.Builder} ends up with. */
final class RestClients {
  /** Warns of a factory that was set where it could not be wrapped. */
  static final ClientHttpRequestInitializer CHECK = RestClients::warnIfUnbudgeted;

  private RestClients() {}

  /** Wraps the factory that the builder has by now, or else the one that it would choose. */
  static void customize(RestClient.Builder builder, ClientOptions options) {
    Object chosen = SpringFields.read(builder, "requestFactory");
    if (chosen == null) {
      chosen = SpringFields.read(builder.build(), "clientRequestFactory");
    }
    if (chosen instanceof ClientHttpRequestFactory factory) {
      builder.requestFactory(BudgetRequestFactory.wrap(factory, options));
    }
    builder.requestInitializers(
        all -> {
          all.remove(CHECK);
          all.add(CHECK);
        });
  }

  /** Returns a builder that is customized as it builds, for applications that set a factory. */
  static RestClient.Builder following(RestClient.Builder builder, ClientOptions options) {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            switch (method.getName()) {
              case "build" -> {
                customize(builder, options);
                yield builder.build();
              }
              case "clone" -> following(builder.clone(), options);
              // Boot's test support looks a builder's mock server up by the builder.
              case "equals" -> arguments[0] == proxy || arguments[0] == builder;
              default -> {
                Object result = ReflectionUtils.invokeMethod(method, builder, arguments);
                yield result == builder ? proxy : result;
              }
            };
    Class<RestClient.Builder> type = RestClient.Builder.class;
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static void warnIfUnbudgeted(ClientHttpRequest request) {
    // A request with interceptors holds its factory, and a buffering one the request beneath it.
    boolean budgeted =
        request instanceof BudgetRequest
            || SpringFields.read(request, "requestFactory") instanceof BudgetRequestFactory
            || SpringFields.read(request, "request") instanceof BudgetRequest;
    if (!budgeted) {
      Warnings.factoryReplaced();
    }
  }
}
