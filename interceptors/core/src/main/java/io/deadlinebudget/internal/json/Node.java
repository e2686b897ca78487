package io.deadlinebudget.internal.json;

import io.grpc.Status;
import java.time.Duration;
import java.util.AbstractList;
import java.util.ArrayList;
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
public record Node(String path, @Nullable Object value) {
  private static final Pattern DURATION =
      Pattern.compile("([+-]?)(?=\\.?\\d)0*+(\\d{0,12})(?:\\.(\\d{0,9}+)\\d*+)?s");
  private static final long MAX_PROTOBUF_SECONDS = 315_576_000_000L;
  private static final Duration LONGEST = Duration.ofNanos(Long.MAX_VALUE);
  private static final Map<String, Status.Code> CODES = codesBySpelling();

  /** The known keys of an object, looked up by their camelCase names. */
  public record Fields(Node object, Map<String, Node> found) {
    public Node get(String key) {
      Node field = found.get(key);
      return field != null ? field : new Node(object.path + "." + key, null);
    }
  }

  /** What a format does about a key that it does not know. */
  public interface UnknownKeys {
    void found(Node field, String key, List<String> known);
  }

  public boolean isPresent() {
    return value != null;
  }

  public JsonException refuse(String problem) {
    return new JsonException(path, problem);
  }

  public JsonException expected(String allowed) {
    return refuse(
        "expected "
            + allowed
            + ", but found "
            + (value == null ? "nothing" : Printable.value(value)));
  }

  public Map<?, ?> object() {
    if (value instanceof Map<?, ?> map) {
      return map;
    }
    throw expected("an object");
  }

  public Node child(String key) {
    return new Node(path + "." + Printable.text(key), object().get(key));
  }

  /** Matches this object's keys to the known ones in any spelling, and reports the others. */
  public Fields fields(UnknownKeys unknown, String... known) {
    Map<String, Node> found = new HashMap<>();
    for (Object written : object().keySet()) {
      Node field = child((String) written);
      String key = match((String) written, known);
      if (key == null) {
        unknown.found(field, (String) written, List.of(known));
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

  /**
   * The elements of this list, made as they are read; none if it was left out. An object with the
   * keys 0, 1 and so on counts as a list, because that is how property files hand a list over.
   */
  public List<Node> elements() {
    if (value == null) {
      return List.of();
    }
    List<?> list = value instanceof List<?> plain ? plain : valuesByIndex();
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

  private List<?> valuesByIndex() {
    if (!(value instanceof Map<?, ?> map) || !map.containsKey("0")) {
      throw expected("a list");
    }
    List<@Nullable Object> values = new ArrayList<>();
    for (int index = 0; index < map.size(); index++) {
      String key = Integer.toString(index);
      if (!map.containsKey(key)) {
        throw refuse("expected a list, or keys that count up from 0, but " + key + " is missing");
      }
      values.add(map.get(key));
    }
    return values;
  }

  public String string() {
    if (value instanceof String text) {
      return text;
    }
    throw expected("a string");
  }

  public boolean bool() {
    if (value instanceof Boolean flag) {
      return flag;
    }
    if ("true".equals(value) || "false".equals(value)) {
      return "true".equals(value);
    }
    throw expected("true or false");
  }

  public double number() {
    double number = numberOrNaN();
    if (Double.isFinite(number)) {
      return number == 0 ? 0 : number; // A boxed -0.0 would not equal 0.0.
    }
    throw expected("a finite number");
  }

  public double positiveNumber() {
    double number = numberOrNaN();
    if (number > 0 && Double.isFinite(number)) {
      return number;
    }
    throw expected("a finite number above 0");
  }

  /** A whole number, saturated at the largest {@code int}. */
  public int wholeNumber(int least) {
    double number = numberOrNaN();
    if (number >= least && number % 1 == 0) {
      return (int) number;
    }
    throw expected("a whole number of " + least + " or more");
  }

  /**
   * A protobuf duration of zero or more, saturated so that {@link Duration#toNanos} cannot
   * overflow.
   */
  public Duration duration() {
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

  public Duration positiveDuration() {
    Duration duration = duration();
    if (duration.isZero()) {
      throw expected("a duration above \"0s\"");
    }
    return duration;
  }

  public Status.Code failureCode() {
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
    String bare = withoutSeparators(written);
    for (String key : known) {
      if (key.equalsIgnoreCase(bare)) {
        return key;
      }
    }
    return null;
  }

  /** Drops what snake_case and kebab-case put between words. A leading dash may be a sign. */
  private static String withoutSeparators(String name) {
    return name.startsWith("-") ? name : name.replace("_", "").replace("-", "");
  }

  private static String fold(String name) {
    return withoutSeparators(name).toUpperCase(Locale.ROOT);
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
