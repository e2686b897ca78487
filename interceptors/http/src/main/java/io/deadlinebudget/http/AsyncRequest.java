package io.deadlinebudget.http;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * A request that tells its {@link ServletExchange} when an async cycle begins and ends, and runs
 * the cycle's tasks within the budget. It also tells of a new session, whose cookie the container
 * writes straight to its own response. It keeps no state, so any thread may call it.
 */
final class AsyncRequest extends HttpServletRequestWrapper {
  private static final Logger logger = Logger.getLogger(BudgetFilter.class.getName());

  private final ServletExchange exchange;

  private AsyncRequest(HttpServletRequest request, ServletExchange exchange) {
    super(request);
    this.exchange = exchange;
  }

  /** Wraps a request, unless an earlier dispatch has. */
  static HttpServletRequest of(HttpServletRequest request, ServletExchange exchange) {
    boolean wrapped =
        request instanceof AsyncRequest
            || (request instanceof ServletRequestWrapper outer
                && outer.isWrapperFor(AsyncRequest.class));
    return wrapped ? request : new AsyncRequest(request, exchange);
  }

  @Override
  public AsyncContext startAsync() {
    return begun(super.startAsync());
  }

  @Override
  public AsyncContext startAsync(ServletRequest request, ServletResponse response) {
    return begun(super.startAsync(request, response));
  }

  /** A container throws if there is no cycle, but Spring's mock request returns null. */
  @Override
  public @Nullable AsyncContext getAsyncContext() {
    AsyncContext cycle = super.getAsyncContext();
    return cycle == null ? null : new Cycle(cycle, exchange);
  }

  @Override
  public HttpSession getSession() {
    return Objects.requireNonNull(getSession(true));
  }

  @Override
  public @Nullable HttpSession getSession(boolean create) {
    HttpSession known = super.getSession(false);
    return known != null || !create ? known : exchange.settingACookie(() -> super.getSession(true));
  }

  @Override
  public String changeSessionId() {
    return exchange.settingACookie(super::changeSessionId);
  }

  private AsyncContext begun(AsyncContext cycle) {
    exchange.wentAsync(cycle);
    return new Cycle(cycle, exchange);
  }

  /** Once the timer has answered, the handler's own ending does nothing. */
  private record Cycle(AsyncContext real, ServletExchange exchange) implements AsyncContext {
    @Override
    public void complete() {
      if (exchange.claimCycle()) {
        exchange.finishResponse();
        real.complete();
      }
    }

    @Override
    public void dispatch() {
      if (exchange.claimCycle()) {
        real.dispatch();
      }
    }

    @Override
    public void dispatch(String path) {
      if (exchange.claimCycle()) {
        real.dispatch(path);
      }
    }

    @Override
    public void dispatch(ServletContext context, String path) {
      if (exchange.claimCycle()) {
        real.dispatch(context, path);
      }
    }

    @Override
    public void start(Runnable task) {
      real.start(() -> exchange.run(task));
    }

    @Override
    public ServletRequest getRequest() {
      return real.getRequest();
    }

    @Override
    public ServletResponse getResponse() {
      return exchange.responseOf(real);
    }

    @Override
    public boolean hasOriginalRequestAndResponse() {
      return real.hasOriginalRequestAndResponse();
    }

    @Override
    public void addListener(AsyncListener listener) {
      real.addListener(listener);
      tellOfACut(listener, () -> new AsyncEvent(this, getRequest(), getResponse()));
    }

    @Override
    public void addListener(
        AsyncListener listener, ServletRequest request, ServletResponse response) {
      real.addListener(listener, request, response);
      tellOfACut(listener, () -> new AsyncEvent(this, request, response));
    }

    /** Frameworks stop their work at a timeout, and the container's own would now never come. */
    private void tellOfACut(AsyncListener listener, Supplier<AsyncEvent> event) {
      exchange.whenCut(
          () -> {
            try {
              listener.onTimeout(event.get());
            } catch (IOException | RuntimeException thrown) {
              logger.log(Level.WARNING, "An async listener failed at a request's deadline", thrown);
            }
          });
    }

    @Override
    public <T extends AsyncListener> T createListener(Class<T> type) throws ServletException {
      return real.createListener(type);
    }

    @Override
    public void setTimeout(long millis) {
      real.setTimeout(millis);
    }

    @Override
    public long getTimeout() {
      return real.getTimeout();
    }
  }
}
