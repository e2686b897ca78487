package io.deadlinebudget.internal.json;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Shows input in a message: short, on one line, and in printable ASCII. */
public final class Printable {
  private static final int MAX_CHARS = 200;

  private Printable() {}

  /** Shows a JSON value: a string in quotes, and an object or a list by its kind. */
  public static String value(@Nullable Object value) {
    if (value instanceof String text) {
      return '"' + text(text) + '"';
    }
    if (value instanceof Double number && number == number.intValue()) {
      return Integer.toString(number.intValue());
    }
    if (value instanceof Map) {
      return "an object";
    }
    return value instanceof List ? "a list" : String.valueOf(value);
  }

  /** Shows text, without quotes. */
  public static String text(String text) {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      if (out.length() >= MAX_CHARS) {
        return out + "...";
      }
      char c = text.charAt(i);
      if (c >= ' ' && c <= '~') {
        out.append(c);
      } else {
        out.append(String.format(Locale.ROOT, "\\u%04x", (int) c));
      }
    }
    return out.toString();
  }

  /** Shows a file's name in full, with only its control characters replaced. */
  public static String file(Path file) {
    return file.toString().replaceAll("\\p{Cc}", "?");
  }
}
