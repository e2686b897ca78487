package io.deadlinebudget.internal.settings;

import io.deadlinebudget.config.MethodConfig;
import io.deadlinebudget.internal.json.Durations;
import io.deadlinebudget.internal.json.Printable;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Priority;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Says, for people, what one name gets and where each value comes from. */
record Explanation(Layers layers, Settings settings, Section section, String name) {
  private static final String DEFAULT = "default";

  /**
   * Returns one line for each setting. An outbound method's {@code config} is known once it is
   * called.
   */
  String text(@Nullable MethodConfig config) {
    BudgetPolicy policy = settings.policy();
    HopPolicy hop = policy.resolve(section, name);
    boolean scope = section == Section.SCOPES;
    boolean route = section == Section.ENTRIES && name.contains(" /");
    String unset = scope ? "as its code says" : "none";
    StringBuilder text = new StringBuilder(word(section) + " " + Printable.text(name) + "\n");
    text.append(setting("cap", hop.cap().map(Durations::format), unset))
        .append(setting("minimum", hop.minimum().map(Durations::format), unset))
        .append(
            setting(
                "defaultTimeout",
                hop.defaultTimeout().map(Durations::format),
                scope || route ? unset : Durations.format(Settings.DEFAULT_TIMEOUT)))
        .append(setting("priority", hop.priority().map(Priority::label), "inherited, or normal"))
        .append(mode());
    if (section == Section.INBOUND || section == Section.ENTRIES) {
      hop.interrupt()
          .ifPresent(set -> text.append(setting("interrupt", Optional.of(set.toString()), "")));
      text.append(
          line(
              "reserve",
              settings.reserve().toString(),
              source(BudgetPolicy::reserve, "$.reserve")));
    }
    if (section == Section.INBOUND || route) {
      text.append(admission());
    } else if (section == Section.OUTBOUND) {
      text.append(
          line(
              "retryBudget",
              settings.retryBudget().toString(),
              source(BudgetPolicy::retryBudget, "$.retryBudget")));
      text.append(config == null ? "" : line("service config", config.toString(), "its channel"));
    }
    return text.toString();
  }

  private String setting(String key, Optional<String> value, String otherwise) {
    return settings
        .policy()
        .source(section, name, key)
        .map(
            path ->
                line(
                    key,
                    value.orElse("none"),
                    layers.layerOf(section, name, key, path) + " " + path))
        .orElse(line(key, otherwise, DEFAULT));
  }

  private String mode() {
    Optional<Mode> own = settings.policy().mode(section, name);
    if (own.isPresent()) {
      return setting("mode", own.map(Explanation::word), "");
    }
    if (layers.overrides().mode().isPresent()) {
      return line("mode", word(settings.mode()), "override $.mode");
    }
    boolean switched = layers.switched().containsKey(BudgetPolicy.ALL);
    return line(
        "mode", word(settings.mode()), switched ? "setMode" : source(BudgetPolicy::mode, "$.mode"));
  }

  private String admission() {
    return settings
        .admission()
        .find(name)
        .map(
            rule ->
                line(
                    "admission",
                    rule.admission().toString(),
                    source(
                        layer -> Optional.ofNullable(layer.admission().get(rule.name())),
                        "$.admission." + rule.name())))
        .orElse(line("admission", "none", DEFAULT));
  }

  private String source(Function<BudgetPolicy, Optional<?>> setting, String path) {
    if (setting.apply(layers.overrides()).isPresent()) {
      return "override " + path;
    }
    if (setting.apply(layers.file()).isPresent()) {
      return "file " + path;
    }
    return setting.apply(layers.code()).isPresent() ? "code " + path : DEFAULT;
  }

  private static String line(String key, String value, String source) {
    return "  " + key + ": " + value + " (" + source + ")\n";
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }
}
