/** What a run puts a contender through: servers, traffic and faults. It is only data. */
@NullMarked
package io.deadlinebudget.load.conditions;

import org.jspecify.annotations.NullMarked;
