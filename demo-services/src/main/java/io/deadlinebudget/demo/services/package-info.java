/** The three services and their policies: the code to copy. */
@NullMarked
package io.deadlinebudget.demo.services;

import org.jspecify.annotations.NullMarked;
