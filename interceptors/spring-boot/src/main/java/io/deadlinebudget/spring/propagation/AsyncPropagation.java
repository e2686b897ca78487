package io.deadlinebudget.spring.propagation;

import io.deadlinebudget.Budget;
import io.grpc.Context;
import java.util.Objects;
import java.util.concurrent.Future;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;

/**
 * Carries the caller's Context into {@code @Async} methods. One that returns a future shares the
 * budget. A void one cannot be awaited, so it gets the Context's values alone.
 *
 * <p>A {@code TaskDecorator} sees neither the method nor the application's own executors. So this
 * puts one interceptor on each side of Spring's, and leaves executors and their decorators alone.
 * It has no order, which makes it run after the post-processor that adds Spring's.
 */
final class AsyncPropagation implements BeanPostProcessor {
  private static final String ATTRIBUTE = AsyncPropagation.class.getName();
  private static final MethodInterceptor ON_CALLER = AsyncPropagation::capture;
  private static final MethodInterceptor ON_EXECUTOR = AsyncPropagation::restore;

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof Advised proxy && proxy.indexOf(ON_CALLER) < 0) {
      for (Advisor advisor : proxy.getAdvisors()) {
        if (advisor instanceof AsyncAnnotationAdvisor async) {
          int index = proxy.indexOf(async);
          proxy.addAdvisor(index + 1, new DefaultPointcutAdvisor(async.getPointcut(), ON_EXECUTOR));
          proxy.addAdvisor(index, new DefaultPointcutAdvisor(async.getPointcut(), ON_CALLER));
        }
      }
    }
    return bean;
  }

  private static @Nullable Object capture(MethodInvocation invocation) throws Throwable {
    boolean awaitable = Future.class.isAssignableFrom(invocation.getMethod().getReturnType());
    Context context = awaitable ? Budget.current().handOff() : Budget.current().fork();
    ((ProxyMethodInvocation) invocation).setUserAttribute(ATTRIBUTE, context);
    // A decorator that carries the Context must find the same one.
    return proceedIn(context, invocation);
  }

  private static @Nullable Object restore(MethodInvocation invocation) throws Throwable {
    Object context = ((ProxyMethodInvocation) invocation).getUserAttribute(ATTRIBUTE);
    return proceedIn((Context) Objects.requireNonNull(context), invocation);
  }

  private static @Nullable Object proceedIn(Context context, MethodInvocation invocation)
      throws Throwable {
    Context previous = context.attach();
    try {
      return invocation.proceed();
    } finally {
      context.detach(previous);
    }
  }
}
