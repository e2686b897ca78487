package io.deadlinebudget.config;

import io.grpc.Status;
import java.time.Duration;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A JSON value with its path. Each accessor takes every accepted spelling of its type, and refuses
 * anything else. As in protobuf's JSON, a null is the same as a key that was left out.
 */
record Node(String path, @Nullable Object value) {
  private static final Pattern DURATION =
      Pattern.compile("([+-]?)(?=\\.?\\d)0*+(\\d{0,12})(?:\\.(\\d{0,9}+)\\d*+)?s");
  private static final long MAX_PROTOBUF_SECONDS = 315_576_000_000L;
  private static final Duration LONGEST = Duration.ofNanos(Long.MAX_VALUE);
  private static final Map<String, Status.Code> CODES = codesBySpelling();

  /** The known keys of an object, looked up by their camelCase names. */
  record Fields(Node object, Map<String, Node> found) {
    Node get(String key) {
      Node field = found.get(key);
      return field != null ? field : new Node(object.path + "." + key, null);
    }
  }

  boolean isPresent() {
    return value != null;
  }

  ServiceConfigException refuse(String problem) {
    return new ServiceConfigException(path, problem);
  }

  ServiceConfigException expected(String allowed) {
    return refuse(
        "expected "
            + allowed
            + ", but found "
            + (value == null ? "nothing" : Printable.value(value)));
  }

  Map<?, ?> object() {
    if (value instanceof Map<?, ?> map) {
      return map;
    }
    throw expected("an object");
  }

  Node child(String key) {
    return new Node(path + "." + Printable.text(key), object().get(key));
  }

  /** Matches this object's keys to the known ones in any spelling, and warns of the others. */
  Fields fields(Warnings warnings, String... known) {
    Map<String, Node> found = new HashMap<>();
    for (Object written : object().keySet()) {
      Node field = child((String) written);
      String key = match((String) written, known);
      if (key == null) {
        warnings.add(field, "unknown key, ignored; write one of " + String.join(", ", known));
        continue;
      }
      Node earlier = found.putIfAbsent(key, field);
      if (earlier != null && !Objects.equals(earlier.value, field.value)) {
        throw field.refuse(
            "the key is given twice with different values, "
                + (Printable.value(earlier.value) + " at " + earlier.path)
                + (" and " + Printable.value(field.value) + " here; keep one"));
      }
    }
    return new Fields(this, found);
  }

  /** The elements of this list, made as they are read; none if it was left out. */
  List<Node> elements() {
    if (value == null) {
      return List.of();
    }
    if (!(value instanceof List<?> list)) {
      throw expected("a list");
    }
    return new AbstractList<>() {
      @Override
      public Node get(int index) {
        return new Node(path + "[" + index + "]", list.get(index));
      }

      @Override
      public int size() {
        return list.size();
      }
    };
  }

  String string() {
    if (value instanceof String text) {
      return text;
    }
    throw expected("a string");
  }

  boolean bool() {
    if (value instanceof Boolean flag) {
      return flag;
    }
    if ("true".equals(value) || "false".equals(value)) {
      return "true".equals(value);
    }
    throw expected("true or false");
  }

  double positiveNumber() {
    double number = numberOrNaN();
    if (number > 0 && Double.isFinite(number)) {
      return number;
    }
    throw expected("a finite number above 0");
  }

  /** A whole number, saturated at the largest {@code int}. */
  int wholeNumber(int least) {
    double number = numberOrNaN();
    if (number >= least && number % 1 == 0) {
      return (int) number;
    }
    throw expected("a whole number of " + least + " or more");
  }

  /** A duration of zero or more, saturated so that {@link Duration#toNanos} cannot overflow. */
  Duration duration() {
    Matcher parts = DURATION.matcher(value instanceof String text ? text : "");
    if (!parts.matches()) {
      throw expected("a duration in seconds, such as \"0.25s\" or \"30s\"");
    }
    long seconds = Long.parseLong("0" + parts.group(2));
    String nanos = Objects.requireNonNullElse(parts.group(3), "") + "000000000";
    Duration duration = Duration.ofSeconds(seconds, Long.parseLong(nanos.substring(0, 9)));
    if (seconds > MAX_PROTOBUF_SECONDS || ("-".equals(parts.group(1)) && !duration.isZero())) {
      throw expected("a duration from \"0s\" to \"" + MAX_PROTOBUF_SECONDS + "s\"");
    }
    return duration.compareTo(LONGEST) > 0 ? LONGEST : duration;
  }

  Duration positiveDuration() {
    Duration duration = duration();
    if (duration.isZero()) {
      throw expected("a duration above \"0s\"");
    }
    return duration;
  }

  Status.Code failureCode() {
    Status.Code code = value instanceof String name ? CODES.get(fold(name)) : null;
    if (code == null) {
      double number = numberOrNaN();
      code = number % 1 == 0 ? CODES.get(Integer.toString((int) number)) : null;
    }
    if (code == null || code == Status.Code.OK) {
      List<Status.Code> all = Arrays.asList(Status.Code.values());
      throw expected("a status code from 1 to 16, or one of " + all.subList(1, all.size()));
    }
    return code;
  }

  private double numberOrNaN() {
    if (value instanceof String text) {
      try {
        return Double.parseDouble(text);
      } catch (NumberFormatException e) {
        return Double.NaN;
      }
    }
    return value instanceof Double number ? number : Double.NaN;
  }

  private static @Nullable String match(String written, String[] known) {
    String bare = written.replace("_", "");
    for (String key : known) {
      if (key.equalsIgnoreCase(bare)) {
        return key;
      }
    }
    return null;
  }

  private static String fold(String name) {
    return name.replace("_", "").toUpperCase(Locale.ROOT);
  }

  private static Map<String, Status.Code> codesBySpelling() {
    Map<String, Status.Code> codes = new HashMap<>();
    for (Status.Code code : Status.Code.values()) {
      codes.put(fold(code.name()), code);
      codes.put(Integer.toString(code.value()), code);
    }
    return codes;
  }
}
