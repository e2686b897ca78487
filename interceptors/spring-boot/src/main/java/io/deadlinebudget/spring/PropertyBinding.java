package io.deadlinebudget.spring;

import io.deadlinebudget.spring.internal.Property;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesBindHandlerAdvisor;
import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.boot.origin.Origin;
import org.springframework.core.env.Environment;

/**
 * Takes part whenever Boot binds a property of this library. It reads an empty value as not set, so
 * that {@code ${STORE_CAP:}} works, and it remembers what was read, for {@link PropertyAudit}.
 * Thread-safe.
 */
final class PropertyBinding implements ConfigurationPropertiesBindHandlerAdvisor {
  static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of(Property.ROOT.name());

  private final Environment environment;
  private final Set<ConfigurationPropertyName> lookedFor = ConcurrentHashMap.newKeySet();
  private final Set<ConfigurationPropertyName> read = ConcurrentHashMap.newKeySet();
  private final Set<String> readOrigins = ConcurrentHashMap.newKeySet();
  private final Set<ConfigurationPropertyName> set = ConcurrentHashMap.newKeySet();

  PropertyBinding(Environment environment) {
    this.environment = environment;
  }

  /** Returns whether some properties class has this property, or group of properties. */
  boolean lookedFor(ConfigurationPropertyName name) {
    return lookedFor.contains(name);
  }

  /** Returns whether a property was read, even if another source then overrode it. */
  boolean wasRead(ConfigurationPropertyName name) {
    boolean inList = name.isNumericIndex(name.getNumberOfElements() - 1);
    return read.contains(name) || (inList && read.contains(name.getParent()));
  }

  /** Does the same for an environment variable, whose name can stand for several properties. */
  boolean wasRead(@Nullable Origin variable) {
    return readOrigins.contains(String.valueOf(variable));
  }

  /** Returns the properties that have a value, at or under a name such as {@code inbound}. */
  List<Property> setUnder(String group) {
    ConfigurationPropertyName parent = ROOT.append(group);
    return set.stream()
        .filter(name -> parent.equals(name) || parent.isAncestorOf(name))
        .sorted()
        .map(name -> new Property(name.toString()))
        .toList();
  }

  @Override
  public BindHandler apply(BindHandler parent) {
    return new AbstractBindHandler(parent) {
      @Override
      public <T> @Nullable Bindable<T> onStart(
          ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
        if (ROOT.isAncestorOf(name)) {
          lookedFor.add(name);
          List<ConfigurationProperty> values = valuesOf(name, context);
          if (!values.isEmpty() && isEmpty(values.get(0))) {
            noteRead(values);
            // YAML also gives an empty value to a group with nothing under it in one file.
            if (!hasChildren(name, context)) {
              return null;
            }
          }
        }
        return super.onStart(name, target, context);
      }

      @Override
      public @Nullable Object onSuccess(
          ConfigurationPropertyName name, Bindable<?> target, BindContext context, Object result) {
        if (ROOT.isAncestorOf(name)
            && (result instanceof Collection || !hasChildren(name, context))) {
          read.add(name);
          set.add(name);
          noteRead(valuesOf(name, context));
        }
        return super.onSuccess(name, target, context, result);
      }
    };
  }

  private void noteRead(List<ConfigurationProperty> values) {
    for (ConfigurationProperty value : values) {
      read.add(value.getName());
      readOrigins.add(String.valueOf(value.getOrigin()));
    }
  }

  private boolean isEmpty(ConfigurationProperty property) {
    return property.getValue() instanceof CharSequence text
        && environment.resolvePlaceholders(text.toString()).isBlank();
  }

  private static boolean hasChildren(ConfigurationPropertyName name, BindContext context) {
    return StreamSupport.stream(context.getSources().spliterator(), false)
        .anyMatch(
            source -> source.containsDescendantOf(name) == ConfigurationPropertyState.PRESENT);
  }

  /** Returns the value in each source, with the one that counts first. */
  private static List<ConfigurationProperty> valuesOf(
      ConfigurationPropertyName name, BindContext context) {
    List<ConfigurationProperty> values = new ArrayList<>();
    for (ConfigurationPropertySource source : context.getSources()) {
      ConfigurationProperty value = source.getConfigurationProperty(name);
      if (value != null) {
        values.add(value);
      }
    }
    return values;
  }
}
