/**
 * Gives the requests of Spring MVC and WebFlux their budgets, by the patterns of their handlers.
 */
@NullMarked
package io.deadlinebudget.spring.routes;

import org.jspecify.annotations.NullMarked;
