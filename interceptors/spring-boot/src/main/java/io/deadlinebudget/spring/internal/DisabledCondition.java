package io.deadlinebudget.spring.internal;

import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Matches when {@link EnabledCondition} does not. */
public final class DisabledCondition extends SpringBootCondition {
  @Override
  public ConditionOutcome getMatchOutcome(
      ConditionContext context, AnnotatedTypeMetadata metadata) {
    ConditionOutcome enabled = new EnabledCondition().getMatchOutcome(context, metadata);
    return new ConditionOutcome(!enabled.isMatch(), enabled.getConditionMessage());
  }
}
