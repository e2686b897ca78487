/** Carries the budget through the HTTP clients that Spring Boot's builders make. */
@NullMarked
package io.deadlinebudget.spring.clients;

import org.jspecify.annotations.NullMarked;
