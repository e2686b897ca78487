/** Carries a budget into servlets and out through HTTP clients. Each framework is optional. */
@NullMarked
package io.deadlinebudget.http;

import org.jspecify.annotations.NullMarked;
