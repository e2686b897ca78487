package io.deadlinebudget.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import okhttp3.Call;
import okhttp3.Callback;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;

/** Each way in which an application reads a response. */
enum Fetch {
  STRING,
  STRING_ASYNC,
  INPUT_STREAM,
  LINES,
  PUBLISHER,
  FILE,
  OKHTTP_EXECUTE,
  OKHTTP_ENQUEUE,
  OKHTTP_INTERCEPTOR;

  static final HttpClient STOCK_JDK = HttpClient.newHttpClient();
  static final OkHttpClient STOCK_OK = new OkHttpClient();
  static final HttpClient JDK = BudgetHttpClient.wrap(STOCK_JDK);
  static final OkHttpClient OK = BudgetOkHttp.wrap(STOCK_OK);
  static final OkHttpClient INTERCEPTED =
      STOCK_OK.newBuilder().addInterceptor(BudgetOkHttp.interceptor()).build();

  static HttpRequest get(URI uri) {
    return HttpRequest.newBuilder(uri).build();
  }

  static Request okGet(URI uri) {
    return new Request.Builder().url(uri.toString()).build();
  }

  boolean isOkHttp() {
    return name().startsWith("OKHTTP");
  }

  Class<? extends IOException> timeout() {
    return isOkHttp() ? InterruptedIOException.class : HttpTimeoutException.class;
  }

  /** Sends a request, and leaves the body unread if this way lets it. */
  InputStream open(URI uri) throws Exception {
    return isOkHttp()
        ? OK.newCall(okGet(uri)).execute().body().byteStream()
        : JDK.send(get(uri), BodyHandlers.ofInputStream()).body();
  }

  String text(URI uri) throws Exception {
    return text(uri, () -> {});
  }

  /** Reads the whole body, and runs {@code responded} when the headers have come. */
  String text(URI uri, Runnable responded) throws Exception {
    return switch (this) {
      case STRING -> send(uri, BodyHandlers.ofString(), responded);
      case STRING_ASYNC ->
          await(JDK.sendAsync(get(uri), telling(BodyHandlers.ofString(), responded))).body();
      case INPUT_STREAM -> {
        try (InputStream body = send(uri, BodyHandlers.ofInputStream(), () -> {})) {
          responded.run();
          yield new String(body.readAllBytes(), UTF_8);
        }
      }
      case LINES -> {
        try (Stream<String> lines = send(uri, BodyHandlers.ofLines(), () -> {})) {
          responded.run();
          yield lines.collect(Collectors.joining());
        } catch (UncheckedIOException wrapped) {
          // The JDK's lines wrap the error of a stream, which wraps the real one.
          throw (Exception) wrapped.getCause().getCause();
        }
      }
      case PUBLISHER -> {
        BodySubscriber<String> text = BodySubscribers.ofString(UTF_8);
        send(uri, BodyHandlers.ofPublisher(), () -> {}).subscribe(text);
        responded.run();
        yield await(text.getBody().toCompletableFuture());
      }
      case FILE -> {
        Path file = Files.createTempFile("body", ".txt");
        try {
          yield Files.readString(send(uri, BodyHandlers.ofFile(file), responded));
        } finally {
          Files.delete(file);
        }
      }
      case OKHTTP_EXECUTE -> read(OK.newCall(okGet(uri)).execute(), responded);
      case OKHTTP_ENQUEUE -> read(await(enqueue(uri)), responded);
      case OKHTTP_INTERCEPTOR -> read(INTERCEPTED.newCall(okGet(uri)).execute(), responded);
    };
  }

  static CompletableFuture<Response> enqueue(URI uri) {
    return enqueue(OK, okGet(uri));
  }

  static CompletableFuture<Response> enqueue(OkHttpClient client, Request request) {
    CompletableFuture<Response> result = new CompletableFuture<>();
    client
        .newCall(request)
        .enqueue(
            new Callback() {
              @Override
              public void onResponse(Call call, Response response) {
                result.complete(response);
              }

              @Override
              public void onFailure(Call call, IOException failure) {
                result.completeExceptionally(failure);
              }
            });
    return result;
  }

  private static String read(Response response, Runnable responded) throws IOException {
    try (response) {
      responded.run();
      return response.body().string();
    }
  }

  private static <T> T send(URI uri, BodyHandler<T> handler, Runnable responded) throws Exception {
    return JDK.send(get(uri), telling(handler, responded)).body();
  }

  private static <T> BodyHandler<T> telling(BodyHandler<T> handler, Runnable responded) {
    return head -> {
      responded.run();
      return handler.apply(head);
    };
  }

  private static <T> T await(Future<T> future) throws Exception {
    try {
      return future.get();
    } catch (ExecutionException failed) {
      throw (Exception) failed.getCause();
    }
  }
}
