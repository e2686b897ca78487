package io.deadlinebudget.spring;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.config.RetrySettings;
import io.grpc.ClientInterceptor;
import io.grpc.ManagedChannelBuilder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientDefaultServiceConfigCustomizer;
import org.springframework.context.ApplicationContext;
import org.springframework.grpc.client.ClientInterceptorsConfigurer;
import org.springframework.grpc.client.GrpcChannelFactory;

/**
 * Puts the budget beneath all of a channel's interceptors, where gRPC's own retries are. There it
 * sees Boot's default deadline, and interceptors that read thread-locals (token relay, tracing)
 * still run once for each call, on the caller's thread.
 *
 * <p>Only the first step of creating a channel can take that place, and only the last step knows
 * the service config. Both run on one thread, which keeps the unfinished channels in a stack, since
 * a customizer between them may create a channel of its own. Thread-safe.
 */
final class ChannelWiring extends ClientInterceptorsConfigurer
    implements GrpcClientDefaultServiceConfigCustomizer {
  private static final ThreadLocal<Deque<InnermostSlot>> UNFINISHED =
      ThreadLocal.withInitial(ArrayDeque::new);

  private final DeadlineBudgets budgets;
  private final ChannelSettings settings;

  ChannelWiring(ApplicationContext context, DeadlineBudgets budgets, ChannelSettings settings) {
    super(context);
    String[] configurers =
        context.getBeanNamesForType(ClientInterceptorsConfigurer.class, true, false);
    if (configurers.length > 1) {
      throw new IllegalStateException(
          "Deadline budgets wire channels through their own ClientInterceptorsConfigurer, but"
              + (" there are " + Arrays.toString(configurers) + ". Remove the application's, or")
              + " set deadline-budget.enabled=false and call DeadlineBudgets.configure yourself");
    }
    this.budgets = budgets;
    this.settings = settings;
  }

  @Override
  protected void configureInterceptors(
      ManagedChannelBuilder<?> builder,
      List<ClientInterceptor> interceptors,
      boolean mergeWithGlobalInterceptors,
      GrpcChannelFactory factory) {
    UNFINISHED.get().push(InnermostSlot.on(builder, budgets.clientInterceptor()));
    super.configureInterceptors(builder, interceptors, mergeWithGlobalInterceptors, factory);
  }

  @Override
  public void customize(String target, Map<String, Object> serviceConfig) {
    InnermostSlot slot = UNFINISHED.get().poll();
    if (UNFINISHED.get().isEmpty()) {
      UNFINISHED.remove();
    }
    RetrySettings retries = settings.of(target, serviceConfig).orElse(null);
    if (slot != null) {
      DeadlineBudgets wiring = settings.isExternal(target) ? budgets.external() : budgets;
      if (retries == null) {
        wiring.configure(slot);
      } else {
        wiring.configure(slot, retries);
      }
      if (retries != null && !retries.limitsNativeRetry()) {
        // Boot gives this map to the channel next, in place of what configure() gave it.
        serviceConfig.keySet().removeAll(ChannelSettings.WRAPPER_KEYS);
        serviceConfig.putAll(retries.configs().get().channelConfig());
      }
    }
    serviceConfig.putAll(settings.balancing(target));
  }
}
