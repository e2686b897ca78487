package io.deadlinebudget.internal.settings;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import java.time.Duration;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the settings that do nothing, by holding them against the names that the service really
 * uses. Any thread may call it, and a hop whose name is known takes no lock.
 *
 * <p>A name that has matched nothing may just not have been called yet. So it is logged at once
 * only if that is sure, or if it is one typo from a name in use, and otherwise after a minute of
 * traffic.
 */
public final class SettingsAudit {
  private static final Logger logger = Logger.getLogger(SettingsAudit.class.getName());
  private static final long PATIENCE = TimeUnit.MINUTES.toNanos(1);

  /** Peers can choose method names, so only this many are kept for each section. */
  private static final int MOST_NAMES = 1000;

  private final Supplier<Settings> settings;
  private final Executor offCallPath;
  private final Map<Section, Set<String>> used = new EnumMap<>(Section.class);
  private final Map<String, ServiceConfig> configs = new ConcurrentHashMap<>();
  private final Map<String, Duration> calleeMinimums = new ConcurrentHashMap<>();
  private final Map<String, Warning> contradictions = new ConcurrentHashMap<>();
  private final Set<String> logged = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean reviewPending = new AtomicBoolean();
  private volatile @Nullable Long trafficSince;
  private volatile boolean knowsServedMethods;
  private volatile List<Warning> hidden = List.of();

  SettingsAudit(Supplier<Settings> settings, Executor offCallPath) {
    this.offCallPath = offCallPath;
    this.settings = settings;
    for (Section section : Section.values()) {
      used.put(section, ConcurrentHashMap.newKeySet());
    }
  }

  /** Notes the name of a hop that begins. */
  public void used(Section section, String name, long now) {
    Set<String> names = usedIn(section);
    if (!names.contains(name) && names.size() < MOST_NAMES && names.add(name)) {
      log(findings().nearMissesOf(section, name));
    }
    if (reviewPending.get()) {
      Long since = trafficSince;
      if (since == null) {
        trafficSince = now;
      } else if (now - since >= PATIENCE && reviewPending.getAndSet(false)) {
        offCallPath.execute(() -> log(warnings()));
      }
    }
  }

  /** Notes the service config under which a method is called. Call it once for each pair. */
  public void called(String method, ServiceConfig config) {
    if (configs.size() < MOST_NAMES || configs.containsKey(method)) {
      configs.put(method, config);
      log(findings().ofCall(method));
    }
  }

  /** Notes that a method's server refused a call because it needs this much. */
  public void calleeNeeds(String method, Duration minimum) {
    if (calleeMinimums.size() < MOST_NAMES && calleeMinimums.put(method, minimum) == null) {
      log(findings().ofCall(method));
    }
  }

  /**
   * Notes all the methods of a server, so that an inbound name that matches none is surely wrong.
   */
  public void serves(Collection<String> methods) {
    usedIn(Section.INBOUND).addAll(methods);
    knowsServedMethods = true;
    log(findings().sure());
  }

  /**
   * Notes that a scope's limits, which come partly from its code, leave it a minimum above its cap.
   */
  public void contradictory(Section section, String name, Limits limits) {
    String path = "$." + section.name().toLowerCase(Locale.ROOT) + "." + Printable.text(name);
    if (contradictions.size() < MOST_NAMES && !contradictions.containsKey(path)) {
      Warning warning =
          new Warning(
              path,
              "with what its code passes, it has a minimum of %s and a cap of %s, so it is always refused; change one of them"
                  .formatted(
                      Durations.format(Duration.ofNanos(limits.minimum())),
                      Durations.format(Duration.ofNanos(limits.cap()))));
      contradictions.put(path, warning);
      log(List.of(warning));
    }
  }

  /** Notes that a handler which should be interrupted cannot be. {@code why} follows its name. */
  public void cannotInterrupt(Section section, String name, String why) {
    String path = settings.get().policy().source(section, name, "interrupt").orElse(null);
    if (path != null && !contradictions.containsKey(path)) {
      Warning warning = new Warning(path, Printable.text(name) + " " + why);
      contradictions.put(path, warning);
      log(List.of(warning));
    }
  }

  /** Returns every setting that does nothing, as far as is known by now. */
  public List<Warning> warnings() {
    return Stream.of(findings().all(), contradictions.values(), hidden)
        .flatMap(Collection::stream)
        .toList();
  }

  @Nullable MethodConfig configOf(String method) {
    return configs.getOrDefault(method, ServiceConfig.empty()).forMethod(method).orElse(null);
  }

  void hiddenByOverrides(List<Warning> settings) {
    hidden = settings;
  }

  void policyChanged() {
    contradictions.clear();
    logged.retainAll(warnings().stream().map(Warning::path).toList());
    trafficSince = null;
    reviewPending.set(true);
    log(hidden);
    log(findings().sure());
  }

  private Findings findings() {
    return new Findings(settings.get().policy(), used, knowsServedMethods, configs, calleeMinimums);
  }

  private Set<String> usedIn(Section section) {
    return Objects.requireNonNull(used.get(section));
  }

  private void log(List<Warning> warnings) {
    for (Warning warning : warnings) {
      if (logged.add(warning.path())) {
        logger.warning(
            "A setting of "
                + settings.get().policy().service().orElse("this service")
                + " seems to do nothing, at "
                + warning);
      }
    }
  }
}
