package io.deadlinebudget.http;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.spi.InboundRequest;
import io.deadlinebudget.spi.OutboundHop;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One request and its response under a budget, for those who adapt another HTTP client. An adapter
 * starts it, throws its {@link #failure} if it has one, writes the headers, and aborts the client's
 * call when the {@link #hop} is cut. Any thread may call it.
 */
public final class OutboundExchange {
  /** A proxy may have copied these from its own caller. */
  private static final List<String> INTERNAL_HEADERS =
      List.of("deadline-budget-priority", "deadline-budget-caller", "deadline-budget-retried");

  private record Answer(Status.Code code, Metadata trailers) {}

  private final OutboundHop hop;
  private final ClientOptions options;
  private volatile @Nullable Answer answer;

  private OutboundExchange(OutboundHop hop, ClientOptions options) {
    this.hop = hop;
    this.options = options;
  }

  /** Starts an exchange with {@code host}, or returns null if {@code context} has no budget. */
  public static @Nullable OutboundExchange start(
      Context context, String host, ClientOptions options) {
    OutboundHop hop = OutboundHop.start(context, "http", ClientOptions.canonical(host));
    return hop == null ? null : new OutboundExchange(hop, options);
  }

  /** Returns a URI's host, also one with an underscore, for which {@link URI#getHost} is null. */
  public static String hostOf(URI uri) {
    return uri.getHost() != null
        ? uri.getHost()
        : Objects.requireNonNullElse(uri.getAuthority(), "").replaceAll("^.*@|:[0-9]*$", "");
  }

  /** Returns the hop that listeners hear of, and that says when to abort. */
  public OutboundHop hop() {
    return hop;
  }

  /**
   * Sets the headers of a request to {@code host}. A deadline that the request already has stays if
   * it is the shorter one.
   *
   * @param current reads a header of the request
   * @param set replaces a header, or removes it when given null
   */
  public void writeHeaders(
      String host,
      Function<String, @Nullable String> current,
      BiConsumer<String, @Nullable String> set) {
    Duration left = hop.timeout().orElse(null);
    if (left != null) {
      for (DeadlineHeader header : options.headers()) {
        Optional<Duration> own = header.parse(current.apply(header.headerName()));
        if (own.isEmpty() || own.get().compareTo(left) > 0) {
          set.accept(header.headerName(), header.format(left));
        }
      }
    }
    if (options.isExternal(host)) {
      INTERNAL_HEADERS.forEach(name -> set.accept(name, null));
    } else {
      Metadata passedOn = hop.headers();
      for (String name : passedOn.keys()) {
        set.accept(name, passedOn.get(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER)));
      }
    }
  }

  /** Notes the response's status and headers, which may hold a verdict from further down. */
  public void responded(int status, Function<String, @Nullable String> headers) {
    Metadata trailers = new Metadata();
    String verdict = status >= 500 ? headers.apply(Verdict.TRAILER.name()) : null;
    if (verdict != null) {
      trailers.put(Verdict.TRAILER, verdict);
    }
    answer = new Answer(InboundRequest.codeOf(status), trailers);
    hop.reached(Verdict.Stage.RUNNING);
  }

  /**
   * Returns the response's body as a stream that fails once the hop is cut, and that ends the
   * exchange at its own end. If the handler finishes first, a small body is read ahead, and so can
   * be read at any later time.
   */
  public InputStream handOver(InputStream body) {
    BodyStream stream = new BodyStream(body, this);
    hop.handOver(stream::startReadingAhead);
    return stream;
  }

  /** Ends the exchange because its body has ended, or the application wants no more of it. */
  public void end() {
    Answer last = answer;
    if (last == null) {
      hop.end(Status.Code.CANCELLED, new Metadata());
    } else {
      hop.end(last.code, last.trailers);
    }
  }

  /**
   * Ends the exchange because the client has failed. Returns the {@link #failure} to throw in its
   * place if the budget was the reason, and otherwise null.
   */
  public @Nullable IOException failed(Throwable clientsError) {
    // A host that keeps to our header gives up at the same moment, and may beat our timer.
    if (hop.timeout().filter(Duration::isZero).isPresent()) {
      hop.expire();
    }
    hop.end(Status.Code.UNAVAILABLE, new Metadata());
    IOException failure = failure();
    if (failure != null) {
      failure.addSuppressed(clientsError);
    }
    return failure;
  }

  /**
   * Returns what to throw if the hop has been cut, and otherwise null. A timeout is a {@link
   * SocketTimeoutException}, in which {@link Verdict#from(Throwable)} finds the verdict.
   */
  public @Nullable IOException failure() {
    StatusRuntimeException reason = hop.failure();
    if (reason == null) {
      return null;
    }
    IOException failure =
        reason.getStatus().getCode() == Status.Code.DEADLINE_EXCEEDED
            ? new SocketTimeoutException(reason.getMessage())
            : new IOException(reason.getMessage());
    failure.initCause(reason);
    return failure;
  }

  /** Throws the {@link #failure}, if there is one. */
  public void check() throws IOException {
    IOException failure = failure();
    if (failure != null) {
      throw failure;
    }
  }
}
