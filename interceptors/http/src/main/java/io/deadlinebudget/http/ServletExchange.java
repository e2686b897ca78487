package io.deadlinebudget.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.deadlinebudget.spi.InboundRequest;
import io.grpc.Status;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.ServletResponseWrapper;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.ExecutionException;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * One servlet request through all of its dispatches, until the container completes it.
 *
 * <p>A handler that holds the container's thread owns the response, so it is answered for only when
 * it fails. Between dispatches, the deadline's timer answers. The monitor settles whether the timer
 * or the handler ends that wait.
 */
final class ServletExchange implements AsyncListener {
  private static final Logger logger = Logger.getLogger(BudgetFilter.class.getName());

  private final InboundRequest inbound;
  private final boolean streaming;
  private final GuardedResponse response;

  /** Whether the container will tell of the end, because the request has gone async. */
  private volatile boolean async;

  /** The code of a failure that the response's status does not show. */
  private volatile Status.@Nullable Code failedWith;

  @GuardedBy("this")
  private boolean dispatching;

  /** The async cycle that the handler has neither completed nor dispatched, if there is one. */
  @GuardedBy("this")
  private @Nullable AsyncContext pending;

  @GuardedBy("this")
  private boolean cut;

  ServletExchange(InboundRequest inbound, boolean streaming, HttpServletResponse response) {
    this.inbound = inbound;
    this.streaming = streaming;
    this.response = new GuardedResponse(response, inbound);
  }

  static boolean isEventStream(@Nullable String mediaType) {
    return mediaType != null && mediaType.startsWith("text/event-stream");
  }

  void noteFailure(Throwable failure) {
    response.noteFailure(failure);
  }

  /**
   * Runs the first dispatch. A wait for admission holds the thread, since resuming in an async
   * dispatch would skip the filters that are mapped to requests only, such as those for security.
   */
  void start(HttpServletRequest request, FilterChain chain) throws IOException, ServletException {
    boolean admitted = false;
    try {
      admitted = inbound.admitted().toCompletableFuture().get();
      if (!admitted) {
        response.takeOver(inbound.explain(null));
        finishResponse();
      }
    } catch (InterruptedException | ExecutionException stopping) {
      Thread.currentThread().interrupt();
      response.setStatus(HttpServletResponse.SC_SERVICE_UNAVAILABLE);
    } finally {
      if (!admitted) {
        end();
      }
    }
    if (admitted) {
      dispatch(request, response, chain);
    }
  }

  void dispatch(HttpServletRequest request, HttpServletResponse given, FilterChain chain)
      throws IOException, ServletException {
    if (!beginDispatch()) {
      chain.doFilter(request, given); // The filter is registered twice.
      return;
    }
    try {
      Runnable detach = inbound.attach();
      try {
        chain.doFilter(AsyncRequest.of(request, this), guarded(given));
      } finally {
        detach.run();
      }
    } catch (IOException | ServletException | RuntimeException | Error thrown) {
      if (!answerFor(thrown)) {
        throw thrown;
      }
    } finally {
      endDispatch(request);
    }
  }

  /** Runs a task that the handler gave to the container. */
  void run(Runnable task) {
    try {
      inbound.context().run(task);
    } catch (RuntimeException thrown) {
      if (!answerFor(thrown)) {
        throw thrown;
      }
    }
  }

  /** Returns the response of a cycle. After a cut the container would refuse to. */
  ServletResponse responseOf(AsyncContext cycle) {
    return response.isTakenOver() ? response : guarded(cycle.getResponse());
  }

  /** The handler has started an async cycle. */
  void wentAsync(AsyncContext cycle) {
    // Behind another filter's wrapper, a handler can reach the container's response unguarded.
    ServletResponse reached = guarded(cycle.getResponse());
    boolean mayBeCut =
        reached.equals(response)
            || (reached instanceof ServletResponseWrapper outer && outer.isWrapperFor(response));
    synchronized (this) {
      pending = mayBeCut ? cycle : null;
    }
    follow(cycle);
  }

  /** The handler is about to end the async cycle. Returns false if the timer has done that. */
  synchronized boolean claimCycle() {
    pending = null;
    return !cut;
  }

  /** The handler has said all that it will. */
  void finishResponse() {
    try {
      response.finish();
    } catch (IOException | IllegalStateException callerHasLeft) {
      logger.log(Level.FINE, "Could not answer a request that has failed", callerHasLeft);
    }
  }

  @Override
  public void onStartAsync(AsyncEvent event) {
    event.getAsyncContext().addListener(this); // Each cycle begins with no listeners.
  }

  @Override
  public void onTimeout(AsyncEvent event) {
    claimCycle();
  }

  @Override
  public void onError(AsyncEvent event) {
    claimCycle();
    if (failedWith == null && event.getThrowable() instanceof IOException) {
      inbound.end(Status.Code.CANCELLED);
    }
  }

  @Override
  public void onComplete(AsyncEvent event) {
    claimCycle();
    end();
  }

  private ServletResponse guarded(ServletResponse given) {
    return given.equals(response.getResponse()) ? response : given;
  }

  private void follow(AsyncContext cycle) {
    if (!async) {
      async = true;
      cycle.addListener(this);
      inbound.context().addListener(unused -> cutIfOverdue(), Runnable::run);
    }
  }

  private synchronized boolean beginDispatch() {
    if (dispatching) {
      return false;
    }
    dispatching = true;
    pending = null;
    return true;
  }

  private void endDispatch(HttpServletRequest request) {
    boolean waits;
    synchronized (this) {
      dispatching = false;
      waits = pending != null;
    }
    if (async && streaming) {
      inbound.responseStarted(Status.Code.OK); // Its first event may be long in coming.
    }
    if (waits) {
      cutIfOverdue();
    } else if (request.isAsyncStarted()) {
      follow(request.getAsyncContext()); // The handler may have unwrapped the request to start it.
    } else {
      try {
        finishResponse();
      } finally {
        if (!async) {
          end();
        }
      }
    }
  }

  /** Returns false if the container must deal with the exception as usual. */
  private boolean answerFor(Throwable thrown) {
    InboundRequest.Failure failure = inbound.explain(thrown);
    if (!response.takeOver(failure)) {
      response.addHeadersOf(failure);
      boolean callerLeft = thrown instanceof IOException && response.isCommitted();
      boolean unexplained = failure.code() == Status.Code.UNKNOWN;
      failedWith = unexplained && callerLeft ? Status.Code.CANCELLED : failure.code();
      return false;
    }
    AsyncContext cycle;
    synchronized (this) {
      if (cut) {
        return true; // The timer is answering.
      }
      cycle = pending;
      pending = null;
      cut = cycle != null;
    }
    finishResponse();
    if (cycle != null) {
      cycle.complete();
    }
    return true;
  }

  private void cutIfOverdue() {
    synchronized (this) {
      if (pending == null || dispatching || !inbound.context().isCancelled()) {
        return;
      }
    }
    InboundRequest.Failure failure = inbound.explain(null);
    AsyncContext cycle;
    synchronized (this) {
      cycle = pending;
      if (cycle == null
          || dispatching
          || isEventStream(response.getContentType())
          || !response.takeOver(failure)) {
        return;
      }
      pending = null;
      cut = true;
    }
    finishResponse();
    try {
      cycle.complete();
    } catch (IllegalStateException endedMeanwhile) {
      logger.log(Level.FINE, "The container has ended a request at its deadline", endedMeanwhile);
    }
  }

  private void end() {
    Status.Code code = failedWith;
    inbound.end(code != null ? code : InboundRequest.codeOf(response.getStatus()));
  }
}
