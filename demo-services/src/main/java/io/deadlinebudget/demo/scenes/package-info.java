/** The scenes that the demo plays, and what they measure. */
@NullMarked
package io.deadlinebudget.demo.scenes;

import org.jspecify.annotations.NullMarked;
