package io.deadlinebudget.spring.routes;

import io.grpc.Context;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.servlet.HandlerInterceptor;

/** Runs a {@code Callable} that a controller returns within its request's budget. */
final class MvcCallables implements HandlerInterceptor {
  @Override
  public boolean preHandle(
      HttpServletRequest request, HttpServletResponse response, Object handler) {
    WebAsyncUtils.getAsyncManager(request)
        .registerCallableInterceptor(MvcCallables.class, new Within(Context.current()));
    return true;
  }

  /** MVC calls both methods on the thread that runs the task. */
  private static final class Within implements CallableProcessingInterceptor {
    private final Context context;
    private Context previous = Context.ROOT;

    Within(Context context) {
      this.context = context;
    }

    @Override
    public <T> void preProcess(NativeWebRequest request, Callable<T> task) {
      previous = context.attach();
    }

    @Override
    public <T> void postProcess(
        NativeWebRequest request, Callable<T> task, @Nullable Object result) {
      context.detach(previous);
    }
  }
}
