package io.deadlinebudget.internal.json;

import com.google.gson.JsonPrimitive;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes a caller's map as JSON, so that maps and text have one reader and the same limits. The
 * limits also end the walk of a map that contains itself, or that repeats one branch many times.
 */
public final class MapAsJson {
  private final StringBuilder out = new StringBuilder();
  private final Deque<Object> keysAndIndexes = new ArrayDeque<>();

  private MapAsJson() {}

  /** Returns compact JSON, or throws a {@link JsonException}. */
  public static String write(Map<String, ?> map) {
    MapAsJson writer = new MapAsJson();
    writer.writeValue(map);
    return writer.out.toString();
  }

  private void writeValue(@Nullable Object value) {
    if ((value instanceof Map || value instanceof List)
        && keysAndIndexes.size() >= JsonTree.MAX_DEPTH) {
      throw JsonTree.tooDeep(path());
    }
    if (value instanceof Map<?, ?> map) {
      writeObject(map);
    } else if (value instanceof List<?> list) {
      writeList(list);
    } else if (value instanceof String text) {
      writeString(text);
    } else if (value instanceof Number number) {
      writeNumber(number);
    } else if (value == null || value instanceof Boolean) {
      append(String.valueOf(value));
    } else {
      throw expected("a Map, List, String, Number or Boolean", value.getClass().getName());
    }
  }

  private void writeObject(Map<?, ?> map) {
    append("{");
    String separator = "";
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      Object key = entry.getKey();
      // A YAML parser gives a list that was written with the keys 0, 1 and so on as such a map.
      boolean isIndex = key instanceof Integer index && index >= 0 && index < map.size();
      if (!(key instanceof String || isIndex)) {
        throw expected("String keys", key == null ? "null" : key.getClass().getName());
      }
      String name = String.valueOf(key);
      append(separator);
      writeString(name);
      append(":");
      writeChild(name, entry.getValue());
      separator = ",";
    }
    append("}");
  }

  private void writeList(List<?> list) {
    append("[");
    int index = 0;
    for (Object element : list) {
      append(index == 0 ? "" : ",");
      writeChild(index++, element);
    }
    append("]");
  }

  private void writeChild(Object keyOrIndex, @Nullable Object value) {
    keysAndIndexes.addLast(keyOrIndex);
    writeValue(value);
    keysAndIndexes.removeLast();
  }

  private void writeString(String text) {
    checkRoomFor(text);
    append(new JsonPrimitive(text).toString());
  }

  private void writeNumber(Number number) {
    // Widening would turn 0.1f into 0.10000000149.
    double value =
        number instanceof Float ? Double.parseDouble(number.toString()) : number.doubleValue();
    if (!Double.isFinite(value)) {
      throw expected("a finite number", Double.toString(value));
    }
    append(Printable.value(value));
  }

  private void append(String text) {
    checkRoomFor(text);
    out.append(text);
  }

  private void checkRoomFor(String text) {
    if (text.length() > JsonTree.MAX_BYTES - out.length()) {
      throw JsonTree.tooLarge();
    }
  }

  private JsonException expected(String allowed, String found) {
    return JsonTree.refusal(path(), "expected " + allowed + ", but found " + found);
  }

  private String path() {
    StringBuilder path = new StringBuilder("$");
    for (Object step : keysAndIndexes) {
      path.append(step instanceof String ? "." + step : "[" + step + "]");
    }
    return path.toString();
  }
}
