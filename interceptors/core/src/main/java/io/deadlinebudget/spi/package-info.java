/** What an integration module needs from the core. An application needs none of it. */
@NullMarked
package io.deadlinebudget.spi;

import org.jspecify.annotations.NullMarked;
