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
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * One servlet request through all of its dispatches, until the container completes it.
 *
 * <p>At the deadline the timer answers with 504, whether the handler holds the container's thread
 * or has gone async. The monitor settles whether the timer or the handler ends an async cycle. No
 * dispatch returns while the timer writes, since the container would reuse the response.
 */
final class ServletExchange implements AsyncListener {
  private static final Logger logger = Logger.getLogger(BudgetFilter.class.getName());

  private final InboundRequest inbound;
  private final boolean streaming;
  private final GuardedResponse response;

  /** Whether a further request on the connection would wait for this one's handler to return. */
  private final boolean blocksItsConnection;

  /** Whether the container will tell of the end, because the request has gone async. */
  private volatile boolean async;

  /** The code of a failure that the response's status does not show. */
  private volatile Status.@Nullable Code failedWith;

  @GuardedBy("this")
  private boolean dispatching;

  /** Whether a dispatch is under way whose handler writes only through {@link #response}. */
  @GuardedBy("this")
  private boolean dispatchMayBeCut;

  /** Completes when the timer has sent its answer for a handler that holds the thread. */
  @GuardedBy("this")
  private @Nullable CompletableFuture<Void> answering;

  /** Tells the listeners of the present async cycle that it has timed out. */
  @GuardedBy("this")
  private final List<Runnable> onCut = new ArrayList<>();

  /** The async cycle that the handler has neither completed nor dispatched, if there is one. */
  @GuardedBy("this")
  private @Nullable AsyncContext pending;

  @GuardedBy("this")
  private boolean cut;

  ServletExchange(
      InboundRequest inbound,
      boolean streaming,
      HttpServletRequest request,
      HttpServletResponse response) {
    this.inbound = inbound;
    this.streaming = streaming;
    this.response = new GuardedResponse(response, inbound);
    this.blocksItsConnection = request.getProtocol().startsWith("HTTP/1");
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
      admitted = inbound.awaitAdmission();
      if (!admitted) {
        response.takeOver(inbound.explain(null), false);
      }
    } catch (InterruptedException stopping) {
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
    ServletResponse guarded = guarded(given);
    if (!beginDispatch(isGuarded(guarded))) {
      chain.doFilter(request, given); // The filter is registered twice.
      return;
    }
    try {
      if (!async) {
        // Listeners run in order, so the answer leaves before any interrupt.
        inbound.context().addListener(unused -> cutIfOverdue(), Runnable::run);
      }
      Runnable detach = inbound.attach();
      try {
        // If the time ran out since the admission, the permit may have gone to another request.
        if (async || !response.isTakenOver()) {
          chain.doFilter(AsyncRequest.of(request, this), guarded);
        }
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
    boolean mayBeCut = isGuarded(guarded(cycle.getResponse()));
    synchronized (this) {
      pending = mayBeCut ? cycle : null;
      dispatchMayBeCut &= mayBeCut;
      onCut.clear();
    }
    follow(cycle);
  }

  /** Runs a call that adds a cookie, or refuses it as a container does for a committed response. */
  <T> T settingACookie(Supplier<T> call) {
    List<T> result = new ArrayList<>(1);
    response.change(() -> result.add(call.get()));
    if (result.isEmpty()) {
      throw new IllegalStateException(
          "No cookie can be set: the request has been answered with " + response.getStatus());
    }
    return result.get(0);
  }

  /** Runs the task if the timer ends the present async cycle. */
  synchronized void whenCut(Runnable task) {
    onCut.add(task);
  }

  /** The handler is about to end the async cycle. Returns false if the timer has done that. */
  synchronized boolean claimCycle() {
    pending = null;
    return !cut;
  }

  /** The handler has said all that it will. */
  void finishResponse() {
    response.finish();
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

  /** Behind another filter's wrapper, a handler can reach the container's response unguarded. */
  private boolean isGuarded(ServletResponse reached) {
    return reached.equals(response)
        || (reached instanceof ServletResponseWrapper outer && outer.isWrapperFor(response));
  }

  private void follow(AsyncContext cycle) {
    if (!async) {
      async = true;
      cycle.addListener(this);
    }
  }

  private synchronized boolean beginDispatch(boolean mayBeCut) {
    if (dispatching) {
      return false;
    }
    dispatching = true;
    dispatchMayBeCut = mayBeCut;
    pending = null;
    return true;
  }

  private void endDispatch(HttpServletRequest request) {
    boolean waits;
    CompletableFuture<Void> timersAnswer;
    synchronized (this) {
      dispatching = false;
      dispatchMayBeCut = false;
      waits = pending != null;
      timersAnswer = answering;
    }
    if (timersAnswer != null) {
      timersAnswer.join();
    }
    if (async && (streaming || response.isEventStream())) {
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
    if (!response.takeOver(failure, false)) {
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
    if (cycle != null) {
      cycle.complete();
    }
    return true;
  }

  private void cutIfOverdue() {
    boolean holdsTheThread;
    synchronized (this) {
      holdsTheThread = dispatching;
      if (!inbound.context().isCancelled() || (dispatching ? !dispatchMayBeCut : pending == null)) {
        return;
      }
    }
    InboundRequest.Failure failure = inbound.explain(null);
    if (holdsTheThread) {
      cutTheDispatch(failure);
    } else {
      cutTheCycle(failure);
    }
  }

  /** If the dispatch has ended meanwhile, its own thread has looked at the deadline. */
  private void cutTheDispatch(InboundRequest.Failure failure) {
    CompletableFuture<Void> sent = new CompletableFuture<>();
    synchronized (this) {
      if (!dispatchMayBeCut
          || response.isTakenOver()
          || response.isEventStream()
          || !response.takeOver(failure, blocksItsConnection)) {
        return;
      }
      answering = sent;
    }
    try {
      response.sendAnswer();
      end();
    } finally {
      sent.complete(null);
    }
  }

  private void cutTheCycle(InboundRequest.Failure failure) {
    AsyncContext cycle;
    List<Runnable> listeners;
    synchronized (this) {
      cycle = pending;
      if (cycle == null
          || dispatching
          || response.isEventStream()
          || !response.takeOver(failure, false)) {
        return;
      }
      pending = null;
      cut = true;
      listeners = List.copyOf(onCut);
    }
    listeners.forEach(Runnable::run);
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
