/** Checks that the policies and service configs of a chain of services fit one deadline. */
@NullMarked
package io.deadlinebudget.check;

import org.jspecify.annotations.NullMarked;
