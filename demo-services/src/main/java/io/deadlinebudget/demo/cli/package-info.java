/** The command line. */
@NullMarked
package io.deadlinebudget.demo.cli;

import org.jspecify.annotations.NullMarked;
