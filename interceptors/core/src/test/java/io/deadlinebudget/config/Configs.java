package io.deadlinebudget.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.grpc.inprocess.InProcessChannelBuilder;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Short ways to write configs in tests, with single quotes for double ones. */
final class Configs {
  static final String RETRY =
      "'maxAttempts':3,'initialBackoff':'0.01s','maxBackoff':'1s','backoffMultiplier':2,"
          + "'retryableStatusCodes':['UNAVAILABLE']";

  private Configs() {}

  static ServiceConfig parse(String json) {
    return ServiceConfig.parse(json.replace('\'', '"'));
  }

  static ServiceConfig entries(String entries) {
    return parse("{'methodConfig':[" + entries + "]}");
  }

  /** A config with one entry, for all methods. */
  static ServiceConfig entry(String settings) {
    return entries("{'name':[{}]," + settings + "}");
  }

  /** A config with a clean retry policy, but for one replacement. */
  static ServiceConfig retryWith(String clean, String replacement) {
    assertThat(RETRY).contains(clean);
    return entry("'retryPolicy':{" + RETRY.replace(clean, replacement) + "}");
  }

  static MethodConfig method(ServiceConfig config) {
    return config.forMethod("shop.Store/Query").orElseThrow();
  }

  static RetryPolicy retry(ServiceConfig config) {
    return method(config).retryPolicy().orElseThrow();
  }

  static List<String> warnings(ServiceConfig config) {
    return config.warnings().stream().map(Object::toString).toList();
  }

  static ServiceConfigException refusal(ThrowingCallable load) {
    ServiceConfigException refusal = catchThrowableOfType(ServiceConfigException.class, load);
    assertThat(refusal).as("a refusal").isNotNull();
    return refusal;
  }

  /** Throws unless grpc-java accepts the channel's part of the config. */
  static void buildChannel(ServiceConfig config) {
    InProcessChannelBuilder.forName("unused")
        .defaultServiceConfig(config.channelConfig())
        .build()
        .shutdownNow();
  }
}
