package io.deadlinebudget.spring.internal;

import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Reads the off switch as a boolean. Boot's own conditions would take a typo to mean "off". */
public final class EnabledCondition extends SpringBootCondition {
  private static final String PROPERTY = "deadline-budget.enabled";

  @Override
  public ConditionOutcome getMatchOutcome(
      ConditionContext context, AnnotatedTypeMetadata metadata) {
    boolean enabled =
        Binder.get(context.getEnvironment()).bind(PROPERTY, Boolean.class).orElseGet(() -> true);
    return new ConditionOutcome(enabled, PROPERTY + " is " + enabled);
  }
}
