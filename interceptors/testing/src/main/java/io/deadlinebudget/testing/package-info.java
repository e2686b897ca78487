/** A JUnit Jupiter extension that runs a chain of services in-process, in virtual time. */
@NullMarked
package io.deadlinebudget.testing;

import org.jspecify.annotations.NullMarked;
