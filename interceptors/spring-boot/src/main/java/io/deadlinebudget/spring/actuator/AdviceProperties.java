package io.deadlinebudget.spring.actuator;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The advice that the Actuator endpoint shows.
 *
 * @param enabled Whether to watch the traffic for advice while the endpoint is exposed.
 */
@ConfigurationProperties("deadline-budget.advice")
record AdviceProperties(@DefaultValue("true") boolean enabled) {}
