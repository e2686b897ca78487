package io.deadlinebudget.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Turns JSON text into unmodifiable maps, lists, strings, finite doubles, booleans and nulls. Keys
 * are shared, and the smallest maps and lists take a compact form, so that any text within the size
 * limit fits a heap of 128 MB.
 */
public final class JsonTree {
  static final int MAX_BYTES = 4 * 1024 * 1024;
  static final int MAX_DEPTH = 64;

  private static final Pattern POSITION = Pattern.compile("at line \\d+ column \\d+");

  private JsonTree() {}

  /** Reads a file in UTF-8, and never more of it than the size limit. */
  public static String readText(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw tooLarge();
      }
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw refusal("$", "the file is not UTF-8 text; save it as UTF-8");
    }
  }

  /** Returns the root of a document, or throws a {@link JsonException}. */
  public static Node parse(String json) {
    if (json.length() > MAX_BYTES || json.getBytes(UTF_8).length > MAX_BYTES) {
      throw tooLarge();
    }
    JsonReader reader = new JsonReader(new StringReader(json));
    try {
      // A first pass keeps nothing, so that a refusal costs no memory wherever the fault lies.
      checkShape(reader);
      reader = new JsonReader(new StringReader(json));
      return new Node("$", read(reader));
    } catch (IOException | NumberFormatException e) {
      // Gson's own text holds raw input, and advice that is meant for programmers.
      Matcher position = POSITION.matcher(reader.toString());
      throw refusal(
          reader.getPath(),
          (e instanceof EOFException ? "the JSON ends too soon" : "not JSON")
              + (position.find() ? " " + position.group() : "")
              + "; allowed is one JSON object in UTF-8, with straight double quotes, and with no"
              + " comments, trailing commas, NaN, Infinity or text after it");
    }
  }

  static JsonException tooLarge() {
    return refusal("$", "larger than the limit of 4 MiB (" + MAX_BYTES + " bytes)");
  }

  static JsonException tooDeep(String path) {
    return refusal(path, "nested deeper than the limit of " + MAX_DEPTH + " levels");
  }

  static JsonException refusal(String rawPath, String problem) {
    return new JsonException(Printable.text(rawPath), problem);
  }

  private static void checkShape(JsonReader reader) throws IOException {
    int depth = 0;
    for (JsonToken token = reader.peek(); token != JsonToken.END_DOCUMENT; token = reader.peek()) {
      switch (token) {
        case BEGIN_OBJECT -> {
          reader.beginObject();
          depth++;
        }
        case BEGIN_ARRAY -> {
          reader.beginArray();
          depth++;
        }
        case END_OBJECT -> {
          reader.endObject();
          depth--;
        }
        case END_ARRAY -> {
          reader.endArray();
          depth--;
        }
        case NAME -> {
          // Skipping the name would drop it from the path in an error.
          String unused = reader.nextName();
        }
        default -> reader.skipValue();
      }
      if (depth > MAX_DEPTH) {
        throw tooDeep(reader.getPath());
      }
    }
  }

  private static @Nullable Object read(JsonReader reader) throws IOException {
    return switch (reader.peek()) {
      case BEGIN_OBJECT -> readObject(reader);
      case BEGIN_ARRAY -> readList(reader);
      case NUMBER -> readNumber(reader);
      case BOOLEAN -> reader.nextBoolean();
      case NULL -> {
        reader.nextNull();
        yield null;
      }
      default -> reader.nextString();
    };
  }

  private static Map<String, ?> readObject(JsonReader reader) throws IOException {
    Map<String, @Nullable Object> object = new LinkedHashMap<>(4);
    reader.beginObject();
    while (reader.hasNext()) {
      String key = reader.nextName().intern();
      Object value = read(reader);
      if (object.containsKey(key) && !Objects.equals(object.get(key), value)) {
        throw refusal(
            reader.getPath(),
            "the key is given twice with different values, "
                + Printable.value(object.get(key))
                + " and "
                + Printable.value(value)
                + "; keep one");
      }
      object.put(key, value);
    }
    reader.endObject();
    if (object.size() == 1) {
      String key = object.keySet().iterator().next();
      return Collections.singletonMap(key, object.get(key));
    }
    return object.isEmpty() ? Collections.emptyMap() : Collections.unmodifiableMap(object);
  }

  private static List<?> readList(JsonReader reader) throws IOException {
    List<@Nullable Object> list = new ArrayList<>(0);
    reader.beginArray();
    while (reader.hasNext()) {
      list.add(read(reader));
    }
    reader.endArray();
    return list.size() == 1 ? Collections.singletonList(list.get(0)) : list.stream().toList();
  }

  private static double readNumber(JsonReader reader) throws IOException {
    String text = reader.nextString();
    double number = Double.parseDouble(text);
    if (!Double.isFinite(number)) {
      throw refusal(
          reader.getPreviousPath(), "expected a finite number, but found " + Printable.text(text));
    }
    return number;
  }
}
