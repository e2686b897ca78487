/** A service's settings, as one snapshot that can be swapped. */
@NullMarked
package io.deadlinebudget.internal.settings;

import org.jspecify.annotations.NullMarked;
