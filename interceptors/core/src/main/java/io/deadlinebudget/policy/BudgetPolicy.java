package io.deadlinebudget.policy;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.internal.json.JsonException;
import io.deadlinebudget.internal.json.JsonTree;
import io.deadlinebudget.internal.json.Printable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A service's settings as data: what a policy file holds. Every setting is optional, so that one
 * policy can lie over another. Immutable and thread-safe.
 *
 * <pre>{@code
 * {
 *   "service": "orders",
 *   "reserve": {"fraction": 0.1},
 *   "inbound": {"*": {"cap": "2s"}, "shop.Orders/GetOrder": {"minimum": "20ms"}},
 *   "outbound": {"shop.Store/GetCached": {"cap": "50ms"}}
 * }
 * }</pre>
 *
 * <p>Bad input is refused with an {@link IllegalArgumentException} that gives the JSON path, the
 * value and what is allowed. So is an unknown key, and input over 4 MiB or deeper than 64 levels.
 */
public final class BudgetPolicy {
  /** The name that stands for everything in a section. */
  public static final String ALL = "*";

  private static final BudgetPolicy EMPTY = new BudgetPolicy(SettingTree.EMPTY);

  private final SettingTree settings;

  private BudgetPolicy(SettingTree settings) {
    this.settings = settings;
  }

  /** Returns the policy that sets nothing. */
  public static BudgetPolicy empty() {
    return EMPTY;
  }

  /** Parses JSON text. */
  public static BudgetPolicy parse(String json) {
    try {
      return load(requireNonNull(json, "json"));
    } catch (JsonException e) {
      throw refusal("policy", e);
    }
  }

  /** Reads a JSON file in UTF-8. A refusal names the file. */
  public static BudgetPolicy read(Path file) throws IOException {
    try {
      return load(JsonTree.readText(requireNonNull(file, "file")));
    } catch (JsonException e) {
      throw refusal("policy " + Printable.file(file), e);
    }
  }

  /** Returns the text of a policy file, which {@link #parse} reads back as an equal policy. */
  public String toJson() {
    return PolicyWriter.write(settings);
  }

  /**
   * Returns this policy with each setting of {@code upper} in place of its own.
   *
   * @throws IllegalArgumentException if no service could run with the result, as when a minimum
   *     falls through to a lower cap
   */
  public BudgetPolicy overlaidWith(BudgetPolicy upper) {
    SettingTree merged = settings.overlaidWith(upper.settings);
    try {
      new PolicyChecks(merged).refuseContradictions();
    } catch (JsonException e) {
      throw refusal("policy", e);
    }
    return new BudgetPolicy(merged);
  }

  /**
   * Returns up to 100 settings that conflict with others, such as a reserve above the inbound cap.
   */
  public List<Warning> warnings() {
    return new PolicyChecks(settings).warnings();
  }

  /** Returns the name of the service that the policy is meant for. */
  public Optional<String> service() {
    return settings.get("service", String.class);
  }

  /** Returns the reserve. */
  public Optional<Reserve> reserve() {
    return settings.get("reserve", Reserve.class);
  }

  /** Returns the service's mode. */
  public Optional<Mode> mode() {
    return settings.get("mode", Mode.class);
  }

  /** Returns the mode of a hop. If it is empty, the hop takes its request's or the service's. */
  public Optional<Mode> mode(Section section, String name) {
    return table(section).find(name, HopTable.MODE).map(found -> (Mode) found.value());
  }

  /** Returns the modes of gRPC services and methods that hold whether they are served or called. */
  public Map<String, Mode> modes() {
    return byName("modes", Mode.class::cast);
  }

  /** Returns whether the service faces outside callers. */
  public Optional<Boolean> edge() {
    return settings.get("edge", Boolean.class);
  }

  /** Returns whether a call that gave up on its retries tells its caller not to retry. */
  public Optional<Boolean> upwardRetryStop() {
    return settings.get("upwardRetryStop", Boolean.class);
  }

  /** Returns whether calls that are made while serving a retry get one attempt only. */
  public Optional<Boolean> downwardRetryStop() {
    return settings.get("downwardRetryStop", Boolean.class);
  }

  /** Returns the retry budget of the service's channels. */
  public Optional<RetryBudget> retryBudget() {
    return settings.get("retryBudget", SettingTree.class).map(PolicyValues::retryBudget);
  }

  /** Returns admission by the name of a gRPC service, a method or a route, or {@link #ALL}. */
  public Map<String, Admission> admission() {
    return byName("admission", value -> PolicyValues.admission((SettingTree) value));
  }

  /** Returns the names in a section, each with only the limits that are written under it. */
  public Map<String, HopPolicy> hops(Section section) {
    return byName(section.key, value -> PolicyValues.hop((SettingTree) value));
  }

  /**
   * Returns the limits of a name. Each falls through from a method to its gRPC service and then to
   * {@link #ALL}, and from an entry or a scope to {@link #ALL}. A {@code "none"} stops that.
   *
   * @throws IllegalArgumentException if that gives a minimum above the cap
   */
  public HopPolicy resolve(Section section, String name) {
    return table(section).resolve(name);
  }

  /**
   * Returns the JSON path, such as {@code $.inbound.*.cap}, from which a name gets a setting.
   *
   * @param setting its key in the file, such as {@code cap} or {@code mode}
   * @throws IllegalArgumentException if a name cannot have such a setting
   */
  public Optional<String> source(Section section, String name, String setting) {
    Checks.require(
        HopTable.SETTINGS.contains(requireNonNull(setting, "setting")),
        "setting",
        "one of " + HopTable.SETTINGS,
        setting);
    return table(section).find(name, setting).map(HopTable.Found::path);
  }

  /** Returns the calls that an inbound method or an entry makes. Only the check reads them. */
  public Optional<Step> calls(Section section, String name) {
    return table(section).own(name).get("calls", Step.class);
  }

  /** Sets {@link #service}. */
  public BudgetPolicy withService(String name) {
    return with("service", PolicyNames.service(requireNonNull(name, "service name")));
  }

  /** Sets {@link #reserve}. */
  public BudgetPolicy withReserve(Reserve reserve) {
    return with("reserve", reserve);
  }

  /** Sets the service's mode. */
  public BudgetPolicy withMode(Mode mode) {
    return with("mode", mode);
  }

  /** Sets the mode of a gRPC service or method, whether it is served or called. */
  public BudgetPolicy withMode(String name, Mode mode) {
    requireNonNull(name, "name");
    requireNonNull(mode, "mode");
    return change("modes", modes -> modes.with(PolicyNames.serviceOrMethod(name), mode));
  }

  /** Sets the mode of a name in one section. */
  public BudgetPolicy withMode(Section section, String name, Mode mode) {
    return change(section, name, hop -> hop.with(HopTable.MODE, requireNonNull(mode, "mode")));
  }

  /** Sets {@link #edge}. */
  public BudgetPolicy withEdge(boolean edge) {
    return with("edge", edge);
  }

  /** Sets {@link #upwardRetryStop}. */
  public BudgetPolicy withUpwardRetryStop(boolean on) {
    return with("upwardRetryStop", on);
  }

  /** Sets {@link #downwardRetryStop}. */
  public BudgetPolicy withDownwardRetryStop(boolean on) {
    return with("downwardRetryStop", on);
  }

  /**
   * Sets {@link #retryBudget}. Tokens per second, initial tokens and a retry cost that equal their
   * defaults count as not set, so a lower policy's stay. JSON can set them to any value.
   */
  public BudgetPolicy withRetryBudget(RetryBudget budget) {
    requireNonNull(budget, "budget");
    return change("retryBudget", old -> PolicyValues.settings(budget));
  }

  /**
   * Sets admission for a gRPC service or method, for a route, or for {@link #ALL}. Apart from the
   * concurrency, a setting that equals its default counts as not set, so a lower policy's stays.
   * JSON can set it to any value.
   */
  public BudgetPolicy withAdmission(String name, Admission admission) {
    PolicyNames.admitted(requireNonNull(name, "name"));
    requireNonNull(admission, "admission");
    return change("admission", named -> named.with(name, PolicyValues.settings(admission)));
  }

  /** Replaces the limits that are written under a name. */
  public BudgetPolicy withHop(Section section, String name, HopPolicy policy) {
    if (requireNonNull(policy, "policy").interrupt().isPresent()) {
      Checks.interruptible(section);
    }
    return change(section, name, hop -> PolicyValues.replace(hop, policy));
  }

  /** Says which calls an inbound method or an entry makes, one after another. */
  public BudgetPolicy withCalls(Section section, String name, List<Step> steps) {
    PolicyNames.handler(section, name);
    return change(section, name, hop -> hop.with("calls", Step.sequence(steps)));
  }

  /** Sets remarks for those who read the file, since JSON has no comments. */
  public BudgetPolicy withNotes(List<String> notes) {
    return with("notes", List.copyOf(notes));
  }

  /** Sets the remarks on one name. */
  public BudgetPolicy withNotes(Section section, String name, List<String> notes) {
    return change(section, name, hop -> hop.with("notes", List.copyOf(notes)));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof BudgetPolicy that && settings.equals(that.settings);
  }

  @Override
  public int hashCode() {
    return settings.hashCode();
  }

  @Override
  public String toString() {
    return toJson().strip();
  }

  private static BudgetPolicy load(String json) {
    SettingTree settings = PolicyReader.read(JsonTree.parse(json));
    new PolicyChecks(settings).refuseBadValues();
    return new BudgetPolicy(settings);
  }

  private static IllegalArgumentException refusal(String document, JsonException fault) {
    return new IllegalArgumentException(fault.messageAbout(document));
  }

  private HopTable table(Section section) {
    return new HopTable(settings, requireNonNull(section, "section"));
  }

  private <T> Map<String, T> byName(String key, Function<Object, T> convert) {
    Map<String, T> named = new TreeMap<>();
    settings.child(key).values().forEach((name, value) -> named.put(name, convert.apply(value)));
    return Collections.unmodifiableMap(named);
  }

  private BudgetPolicy with(String key, Object value) {
    return new BudgetPolicy(settings.with(key, requireNonNull(value, key)));
  }

  private BudgetPolicy change(String key, UnaryOperator<SettingTree> change) {
    return new BudgetPolicy(settings.withChild(key, change));
  }

  /** A name with no settings stays, because naming a method gives it a label in metrics. */
  private BudgetPolicy change(Section section, String name, UnaryOperator<SettingTree> change) {
    PolicyNames.hop(requireNonNull(section, "section"), requireNonNull(name, "name"));
    return change(
        section.key,
        hops ->
            name.equals(ALL)
                ? hops.withChild(ALL, change)
                : hops.with(name, change.apply(hops.child(name))));
  }

  /** The parts of a policy that hold limits by name. */
  public enum Section {
    /** The gRPC services and methods that the service serves. */
    INBOUND,
    /** The gRPC services and methods that the service calls. */
    OUTBOUND,
    /** Requests that do not arrive by gRPC, such as HTTP routes and jobs. */
    ENTRIES,
    /** Named parts of a handler, such as {@code jdbc/query}. */
    SCOPES;

    final String key = name().toLowerCase(Locale.ROOT);

    boolean holdsMethods() {
      return this == INBOUND || this == OUTBOUND;
    }
  }

  /**
   * A setting that is accepted, but that probably does not do what its author meant.
   *
   * @param path its JSON path, such as {@code $.inbound.*.cap}
   * @param message one line that says what happens, and what to change
   */
  public record Warning(String path, String message) {
    @Override
    public String toString() {
      return path + ": " + message;
    }
  }

  /**
   * A part of what a handler does, for the check of a chain.
   *
   * @param name a call's full method name or a scope's name; empty for the other kinds
   * @param parts the steps within; none for a call, and one after another for a scope
   */
  public record Step(Kind kind, String name, List<Step> parts) {
    /** What a step is. */
    public enum Kind {
      /** One gRPC call, with all of its attempts. */
      CALL,
      /** A named scope, such as a query. */
      SCOPE,
      /** Steps that run one after another. */
      SEQUENCE,
      /** Steps that start together. */
      PARALLEL
    }

    /** Refuses a name or parts that the kind does not have. */
    public Step {
      parts = List.copyOf(parts);
      switch (kind) {
        case CALL -> {
          PolicyNames.method(name);
          Checks.require(parts.isEmpty(), "a call's parts", "empty", parts);
        }
        case SCOPE -> PolicyNames.hop(Section.SCOPES, name);
        case SEQUENCE, PARALLEL -> Checks.require(name.isEmpty(), "a group's name", "empty", name);
      }
    }

    /** Returns a call of {@code pkg.Service/Method}. */
    public static Step call(String method) {
      return new Step(Kind.CALL, method, List.of());
    }

    /** Returns a scope, with the steps that run within it. */
    public static Step scope(String name, List<Step> parts) {
      return new Step(Kind.SCOPE, name, parts);
    }

    /** Returns steps that run one after another. */
    public static Step sequence(List<Step> parts) {
      return new Step(Kind.SEQUENCE, "", parts);
    }

    /** Returns steps that start together. */
    public static Step parallel(List<Step> parts) {
      return new Step(Kind.PARALLEL, "", parts);
    }
  }
}
