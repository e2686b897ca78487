package io.deadlinebudget.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.spi.InboundRequest;
import io.deadlinebudget.spi.InboundRequest.Failure;
import io.grpc.Status;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A response that can be taken over for a 504 or a 503 until it is committed. From then on,
 * whatever the handler does to it is dropped. A 500 that a limit has caused is taken over as it is
 * sent.
 *
 * <p>The handler's threads and the timer may call it. A takeover waits until the handler is inside
 * no method, so the container's response has one writer at a time. Under the monitor it only fills
 * the container's buffer.
 */
final class GuardedResponse extends HttpServletResponseWrapper {
  private static final Logger logger = Logger.getLogger(BudgetFilter.class.getName());

  /** The headers that describe the handler's body. Others, such as those for CORS, are kept. */
  private static final Pattern OF_THE_BODY =
      Pattern.compile(
          "content-(?!security).*|transfer-encoding|etag|last-modified|expires|cache-control",
          Pattern.CASE_INSENSITIVE);

  /** An ordinary result needs fewer writes and flushes than this, so it is dropped quietly. */
  private static final int MOST_LATE_WRITES = 32;

  /** Something that the handler does to the response. */
  interface Action<E extends Exception> {
    void run() throws E;
  }

  private final InboundRequest inbound;

  /** During an include, the container puts a wrapper beneath this one that ignores the status. */
  private final HttpServletResponse real;

  private final AtomicInteger lateWrites = new AtomicInteger();
  private volatile @Nullable Throwable noted;
  private volatile boolean explained;
  private volatile boolean committed;
  private volatile @Nullable Failure answer;

  @GuardedBy("this")
  private int inUse;

  GuardedResponse(HttpServletResponse response, InboundRequest inbound) {
    super(response);
    this.inbound = inbound;
    this.real = response;
  }

  void noteFailure(Throwable failure) {
    noted = failure;
  }

  boolean isTakenOver() {
    return answer != null;
  }

  /**
   * Returns whether the handler has declared an event stream, whose first event may be long in
   * coming.
   */
  boolean isEventStream() {
    String type = getContentType();
    return type != null && type.startsWith("text/event-stream");
  }

  /**
   * Replaces the handler's response with the answer to a failure that a limit has caused, if that
   * can still be done. Returns whether the response is taken over, now or earlier.
   *
   * @param closesConnection whether the caller must not send another request on this connection
   */
  synchronized boolean takeOver(Failure failure, boolean closesConnection) {
    if (failure.code() == Status.Code.UNKNOWN) {
      return answer != null;
    }
    try {
      // Only a call that commits the response can take long, and nothing tells when it has.
      while (inUse > 0 && !real.isCommitted()) {
        wait(1);
      }
      if (answer == null && !real.isCommitted()) {
        replaceWith(failure, closesConnection);
      }
    } catch (InterruptedException stopping) {
      Thread.currentThread().interrupt();
    } catch (IOException | IllegalStateException endedMeanwhile) {
      logger.log(Level.FINE, "Could not answer a request that has failed", endedMeanwhile);
    }
    return answer != null;
  }

  /**
   * Sends the answer of a takeover now. Otherwise it leaves when the container ends the request.
   */
  void sendAnswer() {
    try {
      real.getOutputStream().close();
    } catch (IOException | IllegalStateException callerHasLeft) {
      logger.log(Level.FINE, "Could not answer a request at its deadline", callerHasLeft);
    }
  }

  /** Adds the headers that go with a failure which the container is left to answer. */
  void addHeadersOf(Failure failure) {
    change(() -> failure.headers().forEach(super::setHeader));
  }

  /** The handler has said all that it will, which may be a status and no body. */
  void finish() {
    explainError(getStatus());
  }

  @GuardedBy("this")
  private void replaceWith(Failure failure, boolean closesConnection) throws IOException {
    Map<String, List<String>> kept = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    real.getHeaderNames().stream()
        .filter(name -> !OF_THE_BODY.matcher(name).matches())
        .forEach(name -> kept.put(name, List.copyOf(real.getHeaders(name))));
    int status = failure.httpStatus();
    real.reset();
    real.setStatus(status);
    answer = failure;

    // Some containers keep headers of their own through a reset.
    kept.keySet().removeIf(real::containsHeader);
    kept.forEach((name, values) -> values.forEach(value -> real.addHeader(name, value)));
    failure.headers().forEach(real::setHeader);
    if (closesConnection) {
      real.setHeader("Connection", "close");
    }
    byte[] body = failure.problem().getBytes(US_ASCII);
    real.setContentType("application/problem+json");
    real.getOutputStream().write(body);
    real.setContentLength(body.length); // Any sooner, the write would go to the network.
  }

  /** Does what may commit the response. */
  void send(Action<IOException> action) throws IOException {
    if (committed) {
      action.run();
      return;
    }
    // A handler that streams until a write fails would keep its thread and its permit for ever.
    if (isTakenOver()
        && inbound.context().isCancelled()
        && lateWrites.incrementAndGet() > MOST_LATE_WRITES) {
      throw new IOException("The request has been answered with " + getStatus());
    }
    explainError(getStatus());
    change(
        () -> {
          action.run();
          if (super.isCommitted()) {
            committed = true;
            inbound.responseStarted(InboundRequest.codeOf(super.getStatus()));
          }
        });
  }

  /** Does something to the container's response, unless that has been taken over. */
  <E extends Exception> void change(Action<E> action) throws E {
    synchronized (this) {
      if (answer != null) {
        return;
      }
      inUse++;
    }
    try {
      action.run();
    } finally {
      synchronized (this) {
        inUse--;
      }
    }
  }

  /** Any status but 500 is the handler's own choice, and stays. */
  private void explainError(int status) {
    if (status >= SC_INTERNAL_SERVER_ERROR && !explained && answer == null) {
      explained = true;
      boolean saysTimeout = noted == null && status == SC_GATEWAY_TIMEOUT;
      Failure failure =
          inbound.explain(saysTimeout ? Status.DEADLINE_EXCEEDED.asException() : noted);
      if (status != SC_INTERNAL_SERVER_ERROR || !takeOver(failure, false)) {
        addHeadersOf(failure);
      }
    }
  }

  @Override
  public int getStatus() {
    Failure failure = answer;
    return failure != null ? failure.httpStatus() : super.getStatus();
  }

  @Override
  public boolean isCommitted() {
    return answer != null || super.isCommitted();
  }

  @Override
  public ServletOutputStream getOutputStream() throws IOException {
    ServletOutputStream[] own = new ServletOutputStream[1];
    change(() -> own[0] = super.getOutputStream());
    return GuardedOutput.stream(own[0], this);
  }

  @Override
  public PrintWriter getWriter() throws IOException {
    PrintWriter[] own = new PrintWriter[1];
    change(() -> own[0] = super.getWriter());
    return GuardedOutput.writer(own[0], this);
  }

  @Override
  public void sendError(int status) throws IOException {
    explainError(status);
    change(() -> super.sendError(status));
  }

  @Override
  public void sendError(int status, String message) throws IOException {
    if (noted == null && status == SC_INTERNAL_SERVER_ERROR) {
      noted = new ServletException(message); // It may quote a timeout.
    }
    explainError(status);
    change(() -> super.sendError(status, message));
  }

  @Override
  public void sendRedirect(String location) throws IOException {
    send(() -> super.sendRedirect(location));
  }

  @Override
  public void sendRedirect(String location, int status) throws IOException {
    send(() -> super.sendRedirect(location, status));
  }

  @Override
  public void sendRedirect(String location, boolean clearsBuffer) throws IOException {
    send(() -> super.sendRedirect(location, clearsBuffer));
  }

  @Override
  public void sendRedirect(String location, int status, boolean clearsBuffer) throws IOException {
    send(() -> super.sendRedirect(location, status, clearsBuffer));
  }

  @Override
  public void flushBuffer() throws IOException {
    send(super::flushBuffer);
  }

  @Override
  public void setStatus(int status) {
    change(() -> super.setStatus(status));
  }

  @Override
  public void setHeader(String name, String value) {
    change(() -> super.setHeader(name, value));
  }

  @Override
  public void addHeader(String name, String value) {
    change(() -> super.addHeader(name, value));
  }

  @Override
  public void setIntHeader(String name, int value) {
    change(() -> super.setIntHeader(name, value));
  }

  @Override
  public void addIntHeader(String name, int value) {
    change(() -> super.addIntHeader(name, value));
  }

  @Override
  public void setDateHeader(String name, long date) {
    change(() -> super.setDateHeader(name, date));
  }

  @Override
  public void addDateHeader(String name, long date) {
    change(() -> super.addDateHeader(name, date));
  }

  @Override
  public void addCookie(Cookie cookie) {
    change(() -> super.addCookie(cookie));
  }

  @Override
  public void setContentType(String type) {
    change(() -> super.setContentType(type));
  }

  @Override
  public void setCharacterEncoding(String charset) {
    change(() -> super.setCharacterEncoding(charset));
  }

  @Override
  public void setCharacterEncoding(Charset charset) {
    change(() -> super.setCharacterEncoding(charset));
  }

  @Override
  public void setBufferSize(int size) {
    change(() -> super.setBufferSize(size));
  }

  @Override
  public void setTrailerFields(Supplier<Map<String, String>> trailers) {
    change(() -> super.setTrailerFields(trailers));
  }

  @Override
  public void setContentLength(int length) {
    change(() -> super.setContentLength(length));
  }

  @Override
  public void setContentLengthLong(long length) {
    change(() -> super.setContentLengthLong(length));
  }

  @Override
  public void setLocale(Locale locale) {
    change(() -> super.setLocale(locale));
  }

  @Override
  public void reset() {
    change(super::reset);
  }

  @Override
  public void resetBuffer() {
    change(super::resetBuffer);
  }
}
