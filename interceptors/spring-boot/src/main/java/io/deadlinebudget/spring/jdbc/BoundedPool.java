package io.deadlinebudget.spring.jdbc;

import io.deadlinebudget.jdbc.BudgetDataSource;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ClassUtils;

/**
 * A proxy that has the pool's own class, so that injection by type and Boot's pool metrics keep
 * working. It borrows through a {@link BudgetDataSource}, and passes all else to the pool. Spring
 * closes the pool itself. Thread-safe.
 */
final class BoundedPool implements MethodInterceptor {
  private final DataSource wrapper;

  private BoundedPool(DataSource wrapper) {
    this.wrapper = wrapper;
  }

  static DataSource of(DataSource pool, DataSource wrapper) {
    Class<?> type = pool.getClass();
    boolean canBeExtended =
        Modifier.isPublic(type.getModifiers()) && !Modifier.isFinal(type.getModifiers());
    ProxyFactory factory = new ProxyFactory(pool);
    factory.setProxyTargetClass(canBeExtended);
    factory.addAdvice(new BoundedPool(wrapper));
    return (DataSource) factory.getProxy();
  }

  /** Returns whether every connection from {@code source} is bounded already. */
  static boolean isBounded(DataSource source) {
    if (source instanceof AbstractRoutingDataSource router) {
      // It cannot be asked itself, since it may have no route outside a request.
      List<DataSource> targets = new ArrayList<>(router.getResolvedDataSources().values());
      Optional.ofNullable(router.getResolvedDefaultDataSource()).ifPresent(targets::add);
      return !targets.isEmpty() && targets.stream().allMatch(BoundedPool::isBounded);
    }
    try {
      return source.isWrapperFor(BudgetDataSource.class);
    } catch (SQLException | UnsupportedOperationException cannotTell) {
      return false;
    }
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    @Nullable Object[] arguments = call.getArguments();
    boolean asksForWrapper = arguments.length == 1 && BudgetDataSource.class.equals(arguments[0]);
    return switch (call.getMethod().getName()) {
      case "getConnection" -> borrow(call);
      case "isWrapperFor" -> asksForWrapper ? true : call.proceed();
      case "unwrap" -> asksForWrapper ? wrapper : call.proceed();
      default -> call.proceed();
    };
  }

  private @Nullable Object borrow(MethodInvocation call) throws Throwable {
    Class<?>[] parameters = call.getMethod().getParameterTypes();
    // A pool may have further methods of this name, which the wrapper lacks.
    Method standard =
        ClassUtils.getMethodIfAvailable(DataSource.class, "getConnection", parameters);
    return standard == null
        ? call.proceed()
        : AopUtils.invokeJoinpointUsingReflection(wrapper, standard, call.getArguments());
  }
}
