package io.deadlinebudget.policy;

import static io.deadlinebudget.policy.BudgetPolicy.ALL;
import static io.deadlinebudget.policy.SettingTree.NONE;
import static java.util.Map.entry;

import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.JsonException;
import io.deadlinebudget.internal.json.Names;
import io.deadlinebudget.internal.json.Node;
import io.deadlinebudget.internal.json.Node.Fields;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import io.deadlinebudget.policy.PolicyValues.Range;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/** Reads a policy's JSON. Its tables list every key of the format, and how each value is read. */
final class PolicyReader {
  static final int VERSION = 1;

  private static final Map<String, Function<Node, Object>> HOP =
      Map.of(
          HopTable.CAP,
          PolicyReader::durationOrNone,
          HopTable.MINIMUM,
          PolicyReader::durationOrNone,
          HopTable.DEFAULT_TIMEOUT,
          PolicyReader::duration,
          HopTable.PRIORITY,
          node -> oneOf(node, Priority.values()),
          HopTable.INTERRUPT,
          Node::bool,
          HopTable.MODE,
          PolicyReader::mode,
          "calls",
          PolicyReader::sequence,
          "notes",
          PolicyReader::notes);

  private static final Map<String, Function<Node, Object>> ADMISSION =
      Map.of(
          "concurrency",
          PolicyReader::concurrency,
          "queueBound",
          node -> node.wholeNumber(0),
          "shedCode",
          Node::failureCode,
          "streams",
          Node::bool,
          "holdAfterCancel",
          PolicyReader::duration);

  private static final Map<String, Function<Node, Object>> RETRY_BUDGET =
      Map.of(
          "tokensPerSuccess", Node::number,
          "tokensPerSecond", Node::number,
          "initialTokens", Node::number,
          "capacity", Node::number,
          "retryCost", Node::number,
          "hedgeCost", Node::number,
          "sharedAs", Node::string);

  private static final Map<String, Function<Node, Object>> ROOT =
      Map.ofEntries(
          entry("$schema", Node::string),
          entry("version", node -> VERSION),
          entry("service", node -> checked(node, () -> PolicyNames.service(node.string()))),
          entry("notes", PolicyReader::notes),
          entry("mode", PolicyReader::mode),
          entry("modes", node -> byName(node, PolicyReader::modeOfName)),
          entry("edge", Node::bool),
          entry("upwardRetryStop", Node::bool),
          entry("downwardRetryStop", Node::bool),
          entry("reserve", PolicyReader::reserve),
          entry("inbound", node -> section(node, Section.INBOUND)),
          entry("outbound", node -> section(node, Section.OUTBOUND)),
          entry("entries", node -> section(node, Section.ENTRIES)),
          entry("scopes", node -> section(node, Section.SCOPES)),
          entry("admission", node -> byName(node, PolicyReader::admission)),
          entry("retryBudget", node -> object(node, RETRY_BUDGET)));

  private PolicyReader() {}

  /** Returns the settings, or throws a {@link JsonException}. */
  static SettingTree read(Node root) {
    // The version comes first, since it explains the unknown keys in a later release's file.
    Node version = root.fields((field, key, known) -> {}, "version").get("version");
    if (version.isPresent() && version.wholeNumber(1) != VERSION) {
      throw version.expected("version " + VERSION + ", the newest that this release reads");
    }
    Map<String, Object> settings = new TreeMap<>(object(root, ROOT).values());
    settings.keySet().removeAll(List.of("$schema", "version"));
    settings.values().removeIf(SettingTree.EMPTY::equals);
    return new SettingTree(settings);
  }

  private static SettingTree object(Node node, Map<String, Function<Node, Object>> keys) {
    Fields fields = fields(node, keys.keySet().stream().sorted().toArray(String[]::new));
    Map<String, Object> settings = new TreeMap<>();
    new TreeMap<>(keys)
        .forEach(
            (key, reader) -> {
              if (fields.get(key).isPresent()) {
                settings.put(key, reader.apply(fields.get(key)));
              }
            });
    return new SettingTree(settings);
  }

  private static Fields fields(Node node, String... keys) {
    return node.fields(
        (field, key, known) -> {
          String guess = Names.nearest(key, known).map(near -> near + ", or another").orElse("one");
          throw field.refuse("unknown key; write " + guess + " of " + String.join(", ", known));
        },
        keys);
  }

  private static SettingTree byName(Node node, BiFunction<String, Node, Object> reader) {
    Map<String, Object> named = new TreeMap<>();
    for (Object key : node.object().keySet()) {
      String name = (String) key;
      Node child = node.child(name);
      if (child.isPresent()) {
        named.put(name, reader.apply(name, child));
      }
    }
    return new SettingTree(named);
  }

  private static SettingTree section(Node node, Section section) {
    return byName(node, (name, child) -> hop(child, section, name)).withChild(ALL, same -> same);
  }

  private static SettingTree hop(Node node, Section section, String name) {
    checked(node, () -> PolicyNames.hop(section, name));
    SettingTree settings = object(node, HOP);
    if (settings.has(HopTable.INTERRUPT)) {
      checked(node.child(HopTable.INTERRUPT), () -> Checks.interruptible(section));
    }
    if (settings.has("calls")) {
      checked(node.child("calls"), () -> PolicyNames.handler(section, name));
    }
    return settings;
  }

  private static Mode modeOfName(String name, Node node) {
    checked(node, () -> PolicyNames.serviceOrMethod(name));
    return mode(node);
  }

  private static SettingTree admission(String name, Node node) {
    checked(node, () -> PolicyNames.admitted(name));
    return object(node, ADMISSION);
  }

  private static Object concurrency(Node node) {
    for (String word : List.of(PolicyValues.ADAPTIVE, NONE)) {
      if (is(node, word)) {
        return word;
      }
    }
    if (node.value() instanceof Map) {
      Fields range = fields(node, "min", "max");
      return new Range(range.get("min").wholeNumber(1), range.get("max").wholeNumber(1));
    }
    try {
      return new Range(node.wholeNumber(1), node.wholeNumber(1));
    } catch (JsonException e) {
      throw node.expected(
          "a whole number of 1 or more, \"adaptive\", \"none\" or {\"min\": 4, \"max\": 64}");
    }
  }

  private static Reserve reserve(Node node) {
    if (is(node, NONE)) {
      return Reserve.none();
    }
    if (!(node.value() instanceof Map)) {
      throw node.expected("{\"fraction\": 0.1}, {\"fixed\": \"25ms\"} or \"none\"");
    }
    Fields fields = fields(node, "fraction", "atLeast", "atMost", "fixed");
    if (fields.get("fixed").isPresent()) {
      if (fields.found().values().stream().filter(Node::isPresent).count() > 1) {
        throw node.refuse("a fixed reserve has no fraction, atLeast or atMost; keep one kind");
      }
      return Reserve.fixed(duration(fields.get("fixed")));
    }
    Node fraction = fields.get("fraction");
    Reserve plain = checked(fraction, () -> Reserve.fraction(fraction.number()));
    Node atLeast = fields.get("atLeast");
    Node atMost = fields.get("atMost");
    return checked(
        node,
        () ->
            Reserve.fraction(
                plain.fraction,
                atLeast.isPresent() ? duration(atLeast) : plain.atLeast,
                atMost.isPresent() ? duration(atMost) : plain.atMost));
  }

  private static Step sequence(Node list) {
    return Step.sequence(steps(list));
  }

  private static List<Step> steps(Node list) {
    return list.elements().stream().map(PolicyReader::step).toList();
  }

  private static Step step(Node node) {
    if (node.value() instanceof String method) {
      return checked(node, () -> Step.call(method));
    }
    if (node.value() instanceof List) {
      return sequence(node);
    }
    if (node.value() instanceof Map) {
      Fields fields = fields(node, "parallel", "scope", "calls");
      Node scope = fields.get("scope");
      if (fields.get("parallel").isPresent() && fields.found().size() == 1) {
        return Step.parallel(steps(fields.get("parallel")));
      }
      if (scope.isPresent() && !fields.get("parallel").isPresent()) {
        return checked(scope, () -> Step.scope(scope.string(), steps(fields.get("calls"))));
      }
    }
    throw node.expected(
        "\"pkg.Service/Method\", a list, {\"parallel\": [...]} or {\"scope\": \"name\"}");
  }

  private static List<String> notes(Node list) {
    return list.elements().stream().map(Node::string).toList();
  }

  private static Object durationOrNone(Node node) {
    return is(node, NONE) ? NONE : duration(node);
  }

  private static Duration duration(Node node) {
    return Durations.parse(node.value() instanceof String text ? text : "")
        .filter(duration -> !duration.isZero())
        .orElseThrow(
            () ->
                node.expected(
                    "a duration above zero with a unit (ns, us, ms, s, m or h), such as \"50ms\""
                        + " or \"1.5s\""));
  }

  private static Mode mode(Node node) {
    return oneOf(node, Mode.values());
  }

  private static <E extends Enum<E>> E oneOf(Node node, E[] choices) {
    return Arrays.stream(choices)
        .filter(choice -> is(node, choice.name()))
        .findFirst()
        .orElseThrow(
            () -> node.expected("one of " + Arrays.toString(choices).toLowerCase(Locale.ROOT)));
  }

  private static boolean is(Node node, String word) {
    return node.value() instanceof String text && text.strip().equalsIgnoreCase(word);
  }

  /** Runs a check that code goes through too, and adds the path to its refusal. */
  static <T> T checked(Node node, Supplier<T> check) {
    try {
      return check.get();
    } catch (JsonException e) {
      throw e;
    } catch (IllegalArgumentException e) {
      throw node.refuse(String.valueOf(e.getMessage()));
    }
  }
}
