/** The JSON reader that service configs and policy files share, with its limits and messages. */
@NullMarked
package io.deadlinebudget.internal.json;

import org.jspecify.annotations.NullMarked;
