package io.deadlinebudget.http;

import java.util.Objects;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;

/**
 * Makes OkHttp's calls end with the current budget, or when the caller leaves, the body included.
 * They then fail with an {@link java.io.InterruptedIOException} that carries the verdict, or with a
 * plain {@link java.io.IOException} if the caller has left. With no budget, nothing changes.
 *
 * <p>A request that has an {@link io.grpc.Context} as its tag takes that Context's budget instead.
 * OkHttp lets nothing take a call out of its dispatcher's queue, so a call that runs out of time
 * there fails when its turn comes, and is not sent.
 */
public final class BudgetOkHttp {
  private BudgetOkHttp() {}

  /**
   * Returns a client with the budget's interceptors. It shares the settings, pool and dispatcher of
   * {@code client}. Set any event listener and {@code Dns} before this, since both are wrapped. An
   * enqueued call has the budget that was current at {@code newCall}.
   */
  public static OkHttpClient wrap(OkHttpClient client) {
    return wrap(client, ClientOptions.defaults());
  }

  /** Does as {@link #wrap(OkHttpClient)}, with other headers or with external hosts. */
  public static OkHttpClient wrap(OkHttpClient client, ClientOptions options) {
    OkHttpInterceptor interceptor =
        new OkHttpInterceptor(Objects.requireNonNull(options, "options"), /* alone= */ false);
    OkHttpClient.Builder builder = client.newBuilder();
    // A client that is wrapped again takes the later options.
    builder.interceptors().removeIf(OkHttpInterceptor.class::isInstance);
    builder.networkInterceptors().remove(OkHttpInterceptor.ON_THE_WIRE);
    return builder
        .addInterceptor(interceptor)
        .addNetworkInterceptor(OkHttpInterceptor.ON_THE_WIRE)
        .dns(OkHttpDns.wrap(client.dns()))
        .eventListenerFactory(
            call -> {
              interceptor.created(call);
              return client.eventListenerFactory().create(call);
            })
        .build();
  }

  /**
   * Returns an application interceptor, for a framework that builds the client itself.
   *
   * <p>Prefer {@link #wrap(OkHttpClient)}, since one interceptor sees less. An enqueued request
   * needs {@code tag(Context.class, Context.current())}, a connect is reported as a wait, a DNS
   * lookup is not cut short, and a redirect keeps the first host's headers.
   */
  public static Interceptor interceptor() {
    return interceptor(ClientOptions.defaults());
  }

  /** Does as {@link #interceptor()}, with other headers or with external hosts. */
  public static Interceptor interceptor(ClientOptions options) {
    return new OkHttpInterceptor(Objects.requireNonNull(options, "options"), /* alone= */ true);
  }
}
