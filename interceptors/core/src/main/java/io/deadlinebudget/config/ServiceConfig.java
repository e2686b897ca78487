package io.deadlinebudget.config;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.internal.json.JsonException;
import io.deadlinebudget.internal.json.JsonTree;
import io.deadlinebudget.internal.json.MapAsJson;
import io.deadlinebudget.internal.json.Node;
import io.deadlinebudget.internal.json.Node.Fields;
import io.deadlinebudget.internal.json.Printable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * A standard gRPC service config: timeouts, retry and hedging policies by method, and settings for
 * the channel. Immutable and thread-safe.
 *
 * <p>Input that is doubtful but has one meaning loads with {@linkplain #warnings() warnings}, which
 * are also logged once, to this class's {@code java.util.logging} logger. Bad input, and input over
 * 4 MiB or nested deeper than 64 levels, is refused with a {@link ServiceConfigException}.
 */
public final class ServiceConfig {
  static final int DEFAULT_ATTEMPTS = 5;

  private static final Logger logger = Logger.getLogger(ServiceConfig.class.getName());
  private static final Loader STANDARD = new Loader(DEFAULT_ATTEMPTS);
  private static final ServiceConfig EMPTY =
      new ServiceConfig(new Node("$", Map.of()), DEFAULT_ATTEMPTS);

  private final int attemptCeiling;
  private final MethodTable methods;
  private final @Nullable Throttling throttling;
  private final Map<String, ?> channelConfig;
  private final List<Warning> warnings;

  private ServiceConfig(Node tree, int attemptCeiling) {
    Warnings found = new Warnings();
    Fields root =
        tree.fields(
            found,
            "methodConfig",
            "retryThrottling",
            "loadBalancingConfig",
            "loadBalancingPolicy",
            "healthCheckConfig");
    this.attemptCeiling = attemptCeiling;
    this.methods = new MethodTable(root.get("methodConfig"), attemptCeiling, found);
    this.throttling = parseThrottling(root.get("retryThrottling"), found);
    this.channelConfig = ChannelConfig.of(root, methods, found);
    this.warnings = found.toList();
  }

  /**
   * Parses JSON text.
   *
   * @throws ServiceConfigException if the config is refused
   */
  public static ServiceConfig parse(String json) {
    return STANDARD.parse(json);
  }

  /**
   * Parses a map as {@code ManagedChannelBuilder.defaultServiceConfig} takes it, with numbers of
   * any type. Later changes to the map have no effect.
   *
   * @throws ServiceConfigException if the config is refused
   */
  public static ServiceConfig parse(Map<String, ?> config) {
    return STANDARD.parse(config);
  }

  /**
   * Reads a JSON file in UTF-8.
   *
   * @throws IOException if the file cannot be read
   * @throws ServiceConfigException if the config is refused; the message names the file
   */
  public static ServiceConfig read(Path file) throws IOException {
    return STANDARD.read(file);
  }

  /** A config with no settings. */
  public static ServiceConfig empty() {
    return EMPTY;
  }

  /**
   * A loader that lets {@code maxAttempts} go up to {@code ceiling} instead of 5.
   *
   * @throws IllegalArgumentException if {@code ceiling} is below 2
   */
  public static Loader withAttemptCeiling(int ceiling) {
    if (ceiling < 2) {
      throw new IllegalArgumentException("The attempt ceiling must be 2 or more, not " + ceiling);
    }
    return new Loader(ceiling);
  }

  /**
   * The most attempts that any policy here allows: 5, unless it was loaded with another ceiling.
   */
  public int attemptCeiling() {
    return attemptCeiling;
  }

  /**
   * The entry for a method such as {@code shop.Store/Query}: the one that names the method, else
   * its service, else all methods. Entries are never merged.
   */
  public Optional<MethodConfig> forMethod(String fullMethodName) {
    return methods.find(requireNonNull(fullMethodName, "fullMethodName"));
  }

  /**
   * The entries by {@code pkg.Service} or {@code pkg.Service/Method}, without the one for all
   * methods. Each call builds the map anew.
   */
  public Map<String, MethodConfig> namedEntries() {
    return methods.named();
  }

  /** The {@code retryThrottling} settings, if there are any. */
  public Optional<Throttling> throttling() {
    return Optional.ofNullable(throttling);
  }

  /** What was doubtful in the input: the first 100 warnings, then one that counts the rest. */
  public List<Warning> warnings() {
    return warnings;
  }

  /**
   * Load balancing, health checks and message sizes, as an unmodifiable map for {@code
   * ManagedChannelBuilder.defaultServiceConfig}. It leaves out what this library carries out:
   * timeouts, {@code waitForReady}, retries, hedges and throttling.
   */
  public Map<String, ?> channelConfig() {
    return channelConfig;
  }

  private static @Nullable Throttling parseThrottling(Node node, Warnings warnings) {
    if (!node.isPresent()) {
      return null;
    }
    Fields fields = node.fields(warnings, "maxTokens", "tokenRatio");
    return new Throttling(
        fields.get("maxTokens").positiveNumber(), fields.get("tokenRatio").positiveNumber());
  }

  /** Loads configs under a chosen ceiling on attempts. Immutable and thread-safe. */
  public static final class Loader {
    private static final String ORIGIN = "service config";

    private final int attemptCeiling;

    private Loader(int attemptCeiling) {
      this.attemptCeiling = attemptCeiling;
    }

    /** As {@link ServiceConfig#parse(String)}, under this ceiling. */
    public ServiceConfig parse(String json) {
      try {
        return load(requireNonNull(json, "json"), ORIGIN);
      } catch (JsonException e) {
        throw new ServiceConfigException(ORIGIN, e);
      }
    }

    /** As {@link ServiceConfig#parse(Map)}, under this ceiling. */
    public ServiceConfig parse(Map<String, ?> config) {
      try {
        return load(MapAsJson.write(requireNonNull(config, "config")), ORIGIN);
      } catch (JsonException e) {
        throw new ServiceConfigException(ORIGIN, e);
      }
    }

    /** As {@link ServiceConfig#read(Path)}, under this ceiling. */
    public ServiceConfig read(Path file) throws IOException {
      String origin = ORIGIN + " " + Printable.file(file);
      try {
        return load(JsonTree.readText(file), origin);
      } catch (JsonException e) {
        throw new ServiceConfigException(origin, e);
      }
    }

    private ServiceConfig load(String json, String origin) {
      DnsRecord.refuseText(json);
      Node root = JsonTree.parse(json);
      DnsRecord.refuseChoices(root);
      ServiceConfig config = new ServiceConfig(root, attemptCeiling);
      for (Warning warning : config.warnings) {
        logger.warning("In " + origin + " at " + warning);
      }
      return config;
    }
  }

  /** The {@code retryThrottling} settings of gRFC A6. Immutable. */
  public static final class Throttling {
    private final double maxTokens;
    private final double tokenRatio;

    Throttling(double maxTokens, double tokenRatio) {
      this.maxTokens = maxTokens;
      this.tokenRatio = tokenRatio;
    }

    /** The tokens at the start, and the most. Retries need over half. Positive and finite. */
    public double maxTokens() {
      return maxTokens;
    }

    /** The tokens that a success earns, where a failure costs one. Positive and finite. */
    public double tokenRatio() {
      return tokenRatio;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Throttling that
          && maxTokens == that.maxTokens
          && tokenRatio == that.tokenRatio;
    }

    @Override
    public int hashCode() {
      return Objects.hash(maxTokens, tokenRatio);
    }

    @Override
    public String toString() {
      return "maxTokens " + maxTokens + ", tokenRatio " + tokenRatio;
    }
  }

  /** Something that loaded, but probably not as its author meant. Immutable. */
  public static final class Warning {
    private final String path;
    private final String message;

    Warning(String path, String message) {
      this.path = path;
      this.message = message;
    }

    /** The JSON path, such as {@code $.methodConfig[0].timeout}. */
    public String path() {
      return path;
    }

    /** One line that says how the input was read, and what to write instead. */
    public String message() {
      return message;
    }

    @Override
    public String toString() {
      return path + ": " + message;
    }
  }
}
