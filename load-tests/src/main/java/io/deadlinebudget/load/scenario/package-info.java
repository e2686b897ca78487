/** What is run, and the targets that the results are held to. */
@NullMarked
package io.deadlinebudget.load.scenario;

import org.jspecify.annotations.NullMarked;
