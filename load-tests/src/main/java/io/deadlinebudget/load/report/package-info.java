/** The tables, the JSON and the charts. */
@NullMarked
package io.deadlinebudget.load.report;

import org.jspecify.annotations.NullMarked;
