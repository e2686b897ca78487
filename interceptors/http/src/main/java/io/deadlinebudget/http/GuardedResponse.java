package io.deadlinebudget.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.spi.InboundRequest;
import io.deadlinebudget.spi.InboundRequest.Failure;
import io.grpc.Status;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A response that can be taken over for a 504 or a 503 until it is committed. From then on,
 * whatever the handler does to it is dropped. A 500 that a limit has caused is taken over as it is
 * sent.
 *
 * <p>The handler's threads and the timer may call it. Nothing is taken over while the handler is
 * inside a method, so the container's response has one user at a time.
 */
final class GuardedResponse extends HttpServletResponseWrapper {
  /** The headers that describe the handler's body. Others, such as those for CORS, are kept. */
  private static final Pattern OF_THE_BODY =
      Pattern.compile(
          "content-(?!security).*|transfer-encoding|etag|last-modified|expires|cache-control",
          Pattern.CASE_INSENSITIVE);

  /** Something that the handler does to the response. */
  interface Action<E extends Exception> {
    void run() throws E;
  }

  private final InboundRequest inbound;

  private volatile @Nullable Throwable noted;
  private volatile boolean explained;
  private volatile boolean committed;
  private volatile @Nullable Failure answer;

  @GuardedBy("this")
  private int inUse;

  @GuardedBy("this")
  private boolean answered;

  GuardedResponse(HttpServletResponse response, InboundRequest inbound) {
    super(response);
    this.inbound = inbound;
  }

  void noteFailure(Throwable failure) {
    noted = failure;
  }

  boolean isTakenOver() {
    return answer != null;
  }

  /**
   * Claims the response for a failure that a limit has caused, and returns whether it is taken
   * over. If it is, {@link #finish} writes the answer.
   */
  synchronized boolean takeOver(Failure failure) {
    if (answer == null
        && failure.code() != Status.Code.UNKNOWN
        && inUse == 0
        && !super.isCommitted()) {
      answer = failure;
    }
    return answer != null;
  }

  /** Adds the headers that go with a failure which the container is left to answer. */
  void addHeadersOf(Failure failure) {
    change(() -> failure.headers().forEach(super::setHeader));
  }

  /** Writes the answer once, if the response has been taken over or has to be. */
  void finish() throws IOException {
    explainError(getStatus());
    Failure failure = answer;
    synchronized (this) {
      if (failure == null || answered) {
        return;
      }
      answered = true;
    }
    Map<String, List<String>> kept = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    super.getHeaderNames().stream()
        .filter(name -> !OF_THE_BODY.matcher(name).matches())
        .forEach(name -> kept.put(name, List.copyOf(super.getHeaders(name))));
    super.reset();
    // Some containers keep headers of their own through a reset.
    kept.keySet().removeIf(super::containsHeader);
    kept.forEach((name, values) -> values.forEach(value -> super.addHeader(name, value)));
    failure.headers().forEach(super::setHeader);

    byte[] body = failure.problem().getBytes(US_ASCII);
    super.setStatus(failure.httpStatus());
    super.setContentType("application/problem+json");
    super.setContentLength(body.length);
    super.getOutputStream().write(body);
  }

  /** Does what may commit the response. */
  void send(Action<IOException> action) throws IOException {
    if (committed) {
      action.run();
      return;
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

  private <E extends Exception> void change(Action<E> action) throws E {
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
      Failure failure = inbound.explain(noted);
      if (status == SC_INTERNAL_SERVER_ERROR && takeOver(failure)) {
        // If the filter is not mapped to this dispatch, nothing calls finish.
        super.setStatus(failure.httpStatus());
      } else {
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
    ServletOutputStream[] real = new ServletOutputStream[1];
    change(() -> real[0] = super.getOutputStream());
    return GuardedOutput.stream(real[0], this);
  }

  @Override
  public PrintWriter getWriter() throws IOException {
    PrintWriter[] real = new PrintWriter[1];
    change(() -> real[0] = super.getWriter());
    return GuardedOutput.writer(real[0], this);
  }

  @Override
  public void sendError(int status) throws IOException {
    explainError(status);
    change(() -> super.sendError(status));
  }

  @Override
  public void sendError(int status, String message) throws IOException {
    explainError(status);
    change(() -> super.sendError(status, message));
  }

  @Override
  public void sendRedirect(String location) throws IOException {
    send(() -> super.sendRedirect(location));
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
