/** Watches a service's traffic, and suggests a policy for it. */
@NullMarked
package io.deadlinebudget.check.advice;

import org.jspecify.annotations.NullMarked;
