package io.deadlinebudget.check;

import java.time.Duration;

/**
 * One hop of a worst case.
 *
 * @param start the time from the start of the request
 * @param attempts the most that the hop makes; 0 if it is not started
 */
record Row(int depth, String hop, Duration start, Duration granted, Duration takes, int attempts) {}
