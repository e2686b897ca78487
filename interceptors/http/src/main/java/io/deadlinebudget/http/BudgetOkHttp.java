package io.deadlinebudget.http;

import okhttp3.OkHttpClient;

/**
 * Makes OkHttp's calls end with the current budget, or when the caller leaves, the body included.
 * They then fail with an {@link java.io.InterruptedIOException} that carries the verdict, or with a
 * plain {@link java.io.IOException} if the caller has left. With no budget, nothing changes.
 */
public final class BudgetOkHttp {
  private BudgetOkHttp() {}

  /**
   * Returns a client with the budget's interceptors. It shares the settings, pool and dispatcher of
   * {@code client}. Set any event listener before this, since the budget reaches {@code enqueue}
   * through the listener's factory.
   */
  public static OkHttpClient wrap(OkHttpClient client) {
    return wrap(client, ClientOptions.defaults());
  }

  /** Does as {@link #wrap(OkHttpClient)}, with other headers or with external hosts. */
  public static OkHttpClient wrap(OkHttpClient client, ClientOptions options) {
    OkHttpInterceptor interceptor = new OkHttpInterceptor(options);
    OkHttpClient.Builder builder = client.newBuilder();
    // A client that is wrapped again takes the later options.
    builder.interceptors().removeIf(OkHttpInterceptor.class::isInstance);
    builder.networkInterceptors().remove(OkHttpInterceptor.ON_THE_WIRE);
    return builder
        .addInterceptor(interceptor)
        .addNetworkInterceptor(OkHttpInterceptor.ON_THE_WIRE)
        .eventListenerFactory(
            call -> {
              interceptor.created(call);
              return client.eventListenerFactory().create(call);
            })
        .build();
  }
}
