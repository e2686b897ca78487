/** Failures and delays for the store, kept out of its code. */
@NullMarked
package io.deadlinebudget.demo.faults;

import org.jspecify.annotations.NullMarked;
