package io.deadlinebudget.policy;

import static java.util.stream.Collectors.joining;

import com.google.gson.JsonPrimitive;
import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.deadlinebudget.policy.PolicyValues.Range;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Writes a policy as JSON for people to read and diff: what is short stays on one line. */
final class PolicyWriter {
  private static final int WIDTH = 72;

  private PolicyWriter() {}

  static String write(SettingTree policy) {
    Map<String, Object> root = new LinkedHashMap<>();
    root.put("version", PolicyReader.VERSION);
    policy.get("service", String.class).ifPresent(service -> root.put("service", service));
    // Single settings go ahead of the long sections.
    policy.values().entrySet().stream()
        .sorted(Comparator.comparing(setting -> setting.getValue() instanceof SettingTree))
        .forEach(setting -> root.put(setting.getKey(), setting.getValue()));
    return json(root) + "\n";
  }

  private static String json(Object value) {
    if (value instanceof SettingTree tree) {
      return json(tree.values());
    }
    if (value instanceof Map<?, ?> map) {
      return block(
          "{", map.entrySet().stream().map(e -> field(e.getKey(), e.getValue())).toList(), "}");
    }
    if (value instanceof List<?> list) {
      return block("[", list.stream().map(PolicyWriter::json).toList(), "]");
    }
    if (value instanceof Reserve reserve) {
      return reserve(reserve);
    }
    if (value instanceof Step step) {
      return step(step);
    }
    if (value instanceof Range range) {
      return range.min() == range.max()
          ? json(range.min())
          : object(field("min", range.min()), field("max", range.max()));
    }
    if (value instanceof Duration duration) {
      return json(Durations.format(duration));
    }
    if (value instanceof Mode || value instanceof Priority) {
      return json(value.toString().toLowerCase(Locale.ROOT));
    }
    return value instanceof Number || value instanceof Boolean
        ? Printable.value(value)
        : new JsonPrimitive(value.toString()).toString();
  }

  private static String reserve(Reserve reserve) {
    if (reserve.fraction == 0) {
      return reserve.atMost.isZero()
          ? json(SettingTree.NONE)
          : object(field("fixed", reserve.atMost));
    }
    String fraction = field("fraction", reserve.fraction);
    return reserve.equals(Reserve.fraction(reserve.fraction))
        ? object(fraction)
        : object(fraction, field("atLeast", reserve.atLeast), field("atMost", reserve.atMost));
  }

  private static String step(Step step) {
    return switch (step.kind()) {
      case CALL -> json(step.name());
      case SEQUENCE -> json(step.parts());
      case PARALLEL -> object(field("parallel", step.parts()));
      case SCOPE ->
          step.parts().isEmpty()
              ? object(field("scope", step.name()))
              : object(field("scope", step.name()), field("calls", step.parts()));
    };
  }

  private static String field(Object key, Object value) {
    return json(key) + ": " + json(value);
  }

  private static String object(String... fields) {
    return block("{", List.of(fields), "}");
  }

  private static String block(String open, List<String> items, String close) {
    String line = String.join(", ", items);
    return line.length() <= WIDTH && !line.contains("\n")
        ? open + line + close
        : items.stream()
            .map(item -> "  " + item.replace("\n", "\n  "))
            .collect(joining(",\n", open + "\n", "\n" + close));
  }
}
