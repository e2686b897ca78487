package io.deadlinebudget.config;

import io.deadlinebudget.internal.json.JsonException;
import io.deadlinebudget.internal.json.Node;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Recognizes the DNS record that carries a service config (gRFC A2), when it is given in place of
 * the config. It is not unwrapped, because its choices depend on the client's host and on chance.
 */
final class DnsRecord {
  static final String FIX = "give only the object under its \"serviceConfig\" key";

  /** The attribute's name ahead of any JSON, as in the record, a zone file or dig's output. */
  private static final Pattern TEXT = Pattern.compile("[^{\\[]{0,1000}grpc_config=");

  private DnsRecord() {}

  static void refuseText(String text) {
    if (TEXT.matcher(text).lookingAt()) {
      throw new JsonException("$", "this is the text of a DNS record; " + FIX);
    }
  }

  static void refuseChoices(Node root) {
    if (root.value() instanceof List<?> choices && choices.stream().anyMatch(DnsRecord::isChoice)) {
      throw root.refuse("this is a DNS record's list of choices; pick one, and " + FIX);
    }
  }

  static boolean isConfigKey(Object key) {
    return "serviceConfig".equals(key);
  }

  private static boolean isChoice(Object value) {
    return value instanceof Map<?, ?> map && map.keySet().stream().anyMatch(DnsRecord::isConfigKey);
  }
}
