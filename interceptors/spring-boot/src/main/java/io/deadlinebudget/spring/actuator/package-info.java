/** The Actuator endpoint. None of its classes is public API. */
@NullMarked
package io.deadlinebudget.spring.actuator;

import org.jspecify.annotations.NullMarked;
