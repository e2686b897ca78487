package io.deadlinebudget.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import okhttp3.Dns;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.Response;

/**
 * Looks hosts up on a spare thread, so that a call that is cut need not wait. Nothing can stop a
 * lookup itself. It is a record because OkHttp shares connections only between equal resolvers.
 * Thread-safe.
 */
record OkHttpDns(Dns resolver) implements Dns {
  /** Further calls share the newest lookup, so a resolver that hangs holds only so many threads. */
  static final int MOST_FOR_ONE_HOST = 16;

  /** OkHttp looks a host up on the thread that runs the interceptors, and names no call. */
  private static final ThreadLocal<OutboundExchange> CURRENT = new ThreadLocal<>();

  private record Question(Dns resolver, String host) {}

  @GuardedBy("OkHttpDns.class")
  private static final Map<Question, Deque<CompletableFuture<List<InetAddress>>>> RUNNING =
      new HashMap<>();

  static Dns wrap(Dns resolver) {
    return resolver instanceof OkHttpDns ? resolver : new OkHttpDns(resolver);
  }

  /** Sends a request, whose lookups end with {@code exchange}. */
  static Response proceed(Interceptor.Chain chain, Request request, OutboundExchange exchange)
      throws IOException {
    OutboundExchange outer = CURRENT.get();
    CURRENT.set(exchange);
    try {
      return chain.proceed(request);
    } finally {
      CURRENT.set(outer);
    }
  }

  @Override
  public List<InetAddress> lookup(String host) throws UnknownHostException {
    OutboundExchange exchange = CURRENT.get();
    if (exchange == null || exchange.hop().timeout().isEmpty()) {
      return resolver.lookup(host);
    }
    CompletableFuture<Boolean> cut = new CompletableFuture<>();
    exchange.hop().onCut(() -> cut.complete(true));
    CompletableFuture<List<InetAddress>> lookup = start(new Question(resolver, host));
    try {
      CompletableFuture.anyOf(lookup, cut).join();
    } catch (CompletionException failed) {
      if (failed.getCause() instanceof UnknownHostException unknown) {
        throw unknown;
      }
      throw failed.getCause() instanceof RuntimeException unchecked ? unchecked : failed;
    }
    if (cut.isDone()) {
      throw new UnknownHostException("the lookup of " + host + " was cut short");
    }
    return lookup.join();
  }

  private static synchronized CompletableFuture<List<InetAddress>> start(Question question) {
    Deque<CompletableFuture<List<InetAddress>>> running =
        RUNNING.computeIfAbsent(question, unused -> new ArrayDeque<>());
    if (running.size() < MOST_FOR_ONE_HOST) {
      CompletableFuture<List<InetAddress>> lookup = new CompletableFuture<>();
      SpareThreads.POOL.execute(() -> run(question, lookup));
      running.add(lookup);
    }
    return running.getLast();
  }

  private static void run(Question question, CompletableFuture<List<InetAddress>> lookup) {
    try {
      lookup.complete(question.resolver.lookup(question.host));
    } catch (Throwable thrown) {
      lookup.completeExceptionally(thrown);
    }
    synchronized (OkHttpDns.class) {
      RUNNING.computeIfPresent(
          question, (unused, all) -> all.removeIf(Future::isDone) && all.isEmpty() ? null : all);
    }
  }
}
