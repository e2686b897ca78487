package io.deadlinebudget.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.spring.BudgetProperties.Channel;
import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.grpc.client.autoconfigure.GrpcClientProperties;
import org.springframework.core.io.Resource;

/**
 * Works out each channel's retry settings from Boot's properties and ours. Channels may be created
 * long after start-up, so all are checked up front. Not changed after that, so thread-safe.
 */
final class ChannelSettings {
  /** The parts of a service config that the retry wrapper carries out. */
  static final Set<String> WRAPPER_KEYS = Set.of("methodConfig", "retryThrottling");

  /** The channel whose settings a target with no name takes. */
  static final String DEFAULT = "default";

  private static final String BALANCING = "loadBalancingConfig";
  private static final Property BOOT = new Property("spring.grpc.client.channel");
  private static final int STANDARD_CEILING = ServiceConfig.empty().attemptCeiling();

  /** A channel's settings, and the part of Boot's service config that they were made from. */
  private record Checked(Map<String, Object> from, RetrySettings settings) {}

  private final BudgetProperties properties;
  private final PropertyWarnings warnings;
  private final Map<String, Checked> byName = new HashMap<>();

  ChannelSettings(
      BudgetProperties properties, GrpcClientProperties boot, PropertyWarnings warnings) {
    this.warnings = warnings;
    this.properties = properties;
    Set<String> names = new TreeSet<>(boot.getChannel().keySet());
    names.add(DEFAULT);
    for (String name : properties.channel().keySet()) {
      if (!names.contains(name)) {
        throw ours(name).refuse(name, "the channels under " + BOOT.name() + " are " + names);
      }
    }
    for (String name : names) {
      Map<String, Object> from = wrappersPart(serviceConfigOf(boot.getChannel().get(name)));
      if (!from.isEmpty()) {
        ours(name).child("service-config").requireUnset(written(name).serviceConfig(), boots(name));
      }
      RetrySettings settings = settings(name, from);
      byName.put(name, new Checked(from, settings));
      if (written(name).steering()) {
        Property steering = ours(name).child("steering");
        if (serviceConfigOf(boot.getChannel().get(name)).containsKey(BALANCING)) {
          steering.requireUnset(true, boots(name).child("loadbalancing"));
        } else if (settings.configs().get().channelConfig().containsKey(BALANCING)) {
          throw steering.refuse(
              true,
              "the channel's service config file has a "
                  + BALANCING
                  + "; name deadline_budget there");
        }
      }
    }
    checkSharing();
  }

  /**
   * Returns the settings for a channel to which Boot would give {@code serviceConfig}. There are
   * none if nothing asks for the wrapper: the channel then keeps its own retries, such as those of
   * xDS.
   */
  Optional<RetrySettings> of(String target, Map<String, Object> serviceConfig) {
    String name = nameOf(target);
    Map<String, Object> from = wrappersPart(serviceConfig);
    Channel set = written(name);
    boolean takesOver = takesOverRetries(set, from);
    boolean needsWrapper =
        takesOver || set.steering() || set.nativeRetry() || set.connectTimeout() != null;
    if (!takesOver) {
      String reason = "the library does not carry out this channel's retries";
      warnIfSet(name, "attempt-ceiling", set.attemptCeiling(), reason);
      warnIfSet(name, "per-call-buffer", set.perCallBuffer(), reason);
      warnIfSet(name, "per-channel-buffer", set.perChannelBuffer(), reason);
    }
    if (!needsWrapper) {
      warnIfSet(
          name,
          "retry-budget",
          set.retryBudget(),
          "the channel has no service config, and native-retry is off");
      return Optional.empty();
    }
    // The application's customizers may have changed what the properties said.
    Checked checked = requireNonNull(byName.get(name));
    return Optional.of(
        set.serviceConfig() != null || checked.from().equals(from)
            ? checked.settings()
            : settings(name, from));
  }

  /**
   * Returns what to add to a channel's service config. Boot's own can name only gRPC's policies.
   */
  Map<String, ?> balancing(String target) {
    boolean steering = written(nameOf(target)).steering();
    return steering ? Map.of(BALANCING, List.of(Map.of("deadline_budget", Map.of()))) : Map.of();
  }

  boolean isExternal(String target) {
    return written(nameOf(target)).external();
  }

  private String nameOf(String target) {
    return byName.containsKey(target) ? target : DEFAULT;
  }

  private void warnIfSet(String name, String property, @Nullable Object value, String reason) {
    if (value != null) {
      warnings.add(ours(name).child(property), reason);
    }
  }

  private static boolean takesOverRetries(Channel set, Map<String, Object> from) {
    return !set.nativeRetry()
        && (set.serviceConfig() != null
            || set.followResolver() != null
            || from.containsKey("methodConfig"));
  }

  private RetrySettings settings(String name, Map<String, Object> from) {
    Channel set = written(name);
    Property at = ours(name);
    if (set.nativeRetry()) {
      at.child("service-config").requireUnset(set.serviceConfig(), at.child("native-retry"));
      at.child("follow-resolver").requireUnset(set.followResolver(), at.child("native-retry"));
    }
    ServiceConfig.Loader loader =
        at.child("attempt-ceiling")
            .apply(
                ServiceConfig.withAttemptCeiling(STANDARD_CEILING),
                set.attemptCeiling(),
                (was, ceiling) -> ServiceConfig.withAttemptCeiling(ceiling));
    ServiceConfig config =
        set.serviceConfig() == null
            ? boots(name).check(from, () -> loader.parse(from))
            : read(at.child("service-config"), set.serviceConfig(), loader);
    RetrySettings s = RetrySettings.of(config);
    s =
        at.child("per-call-buffer")
            .apply(s, set.perCallBuffer(), (was, size) -> was.withPerCallBuffer(size.toBytes()));
    s =
        at.child("per-channel-buffer")
            .apply(
                s, set.perChannelBuffer(), (was, size) -> was.withPerChannelBuffer(size.toBytes()));
    s = takesOverRetries(set, from) ? s : RetrySettings.nativeRetry();
    s =
        at.child("connect-timeout")
            .apply(s, set.connectTimeout(), RetrySettings::withConnectTimeout);
    s =
        at.child("follow-resolver")
            .apply(s, set.followResolver(), RetrySettings::followingResolver);
    if (set.retryBudget() != null) {
      RetryBudget base = ServiceSettings.retryBudget(properties);
      s =
          s.withBudget(
              ServiceSettings.retryBudget(at.child("retry-budget"), set.retryBudget(), base));
    }
    return s;
  }

  /** The core would refuse this only when the second channel is created. */
  private void checkSharing() {
    Map<String, RetryBudget> shared = new HashMap<>();
    RetryBudget services = ServiceSettings.retryBudget(properties);
    services.sharedName().ifPresent(as -> shared.put(as, services));
    byName.forEach(
        (name, checked) -> {
          RetryBudget own = checked.settings().budget().orElse(services);
          String as = own.sharedName().orElse(null);
          if (as != null && !shared.computeIfAbsent(as, unused -> own).equals(own)) {
            throw ours(name)
                .child("retry-budget")
                .refuse(own, "it is shared as \"" + as + "\", so it must equal " + shared.get(as));
          }
        });
  }

  private Channel written(String name) {
    return properties.channel().getOrDefault(name, Channel.UNSET);
  }

  private static ServiceConfig read(Property at, Resource file, ServiceConfig.Loader loader) {
    try {
      String json = file.getContentAsString(UTF_8);
      return at.check(file, () -> loader.parse(json));
    } catch (IOException e) {
      throw at.refuse(file, "it cannot be read: " + e.getMessage());
    }
  }

  static Map<String, Object> serviceConfigOf(GrpcClientProperties.@Nullable Channel channel) {
    Map<String, Object> config = new HashMap<>();
    if (channel != null && channel.getServiceConfig() != null) {
      channel.getServiceConfig().applyTo(config);
    }
    return config;
  }

  private static Map<String, Object> wrappersPart(Map<String, Object> serviceConfig) {
    Map<String, Object> part = new HashMap<>(serviceConfig);
    part.keySet().retainAll(WRAPPER_KEYS);
    return part;
  }

  private static Property ours(String name) {
    return Property.ROOT.child("channel").child(name);
  }

  private static Property boots(String name) {
    return BOOT.child(name).child("service-config");
  }
}
