package io.deadlinebudget.event;

import io.deadlinebudget.policy.Priority;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A verdict's wire form: {@code key=value} pairs joined by semicolons. Unknown keys are skipped.
 */
final class VerdictTrailer {
  private static final int MAX_LENGTH = 1024;
  private static final int MAX_NAME = 128;
  private static final Pattern UNSAFE = Pattern.compile("[^A-Za-z0-9 ._/:{}-]");
  private static final Pattern MICROS = Pattern.compile("[0-9]{1,18}");

  private VerdictTrailer() {}

  static String safeName(String name) {
    return UNSAFE.matcher(name.substring(0, Math.min(name.length(), MAX_NAME))).replaceAll("_");
  }

  static String format(Verdict verdict) {
    return ("service=" + verdict.service() + ";method=" + verdict.method())
        + (";limit=" + verdict.limit().label() + ";stage=" + word(verdict.stage()))
        + (";budget_us=" + micros(verdict.budget()) + ";spent_us=" + micros(verdict.spent()))
        + verdict.needed().map(needed -> ";needed_us=" + micros(needed)).orElse("")
        + verdict.priority().map(priority -> ";priority=" + priority.label()).orElse("");
  }

  static Optional<Verdict> parse(String text) {
    if (text.length() > MAX_LENGTH) {
      return Optional.empty();
    }
    Map<String, String> fields = new HashMap<>();
    for (String pair : text.split(";", -1)) {
      int equals = pair.indexOf('=');
      if (equals > 0) {
        fields.put(pair.substring(0, equals), pair.substring(equals + 1));
      }
    }
    String service = fields.get("service");
    String method = fields.get("method");
    Limit limit = named(Limit.values(), fields.get("limit"));
    Duration budget = time(fields.get("budget_us"));
    Duration spent = time(fields.get("spent_us"));
    if (service == null || method == null || limit == null || budget == null || spent == null) {
      return Optional.empty();
    }
    Verdict verdict = Verdict.of(service, method, limit, budget).withSpent(spent);
    Verdict.Stage stage = named(Verdict.Stage.values(), fields.get("stage"));
    Duration needed = time(fields.get("needed_us"));
    verdict = stage == null ? verdict : verdict.withStage(stage);
    Priority priority = named(Priority.values(), fields.get("priority"));
    verdict = priority == null ? verdict : verdict.withPriority(priority);
    return Optional.of(needed == null ? verdict : verdict.withNeeded(needed));
  }

  private static long micros(Duration time) {
    return time.toNanos() / 1000;
  }

  private static @Nullable Duration time(@Nullable String micros) {
    return micros != null && MICROS.matcher(micros).matches()
        ? Duration.of(Long.parseLong(micros), ChronoUnit.MICROS)
        : null;
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static <E extends Enum<E>> @Nullable E named(E[] constants, @Nullable String word) {
    for (E constant : constants) {
      if (word(constant).equals(word)) {
        return constant;
      }
    }
    return null;
  }
}
