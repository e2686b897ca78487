package io.deadlinebudget.kotlin

import io.deadlinebudget.Budget
import io.deadlinebudget.DeadlineBudgets
import io.deadlinebudget.policy.HopPolicy
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.channelFlow
import kotlinx.coroutines.withContext
import kotlin.time.Duration
import kotlin.time.toJavaDuration

/**
 * Runs [block] for at most [cap], or for what the request can spend if that is less. This is the
 * suspending form of [Budget.cap]; use it in place of `withTimeout`.
 *
 * ```
 * val price = withBudget("pricing", 80.milliseconds) { pricing.quote(request) }
 * ```
 *
 * Calls made in the block and in its child coroutines carry the scope's deadline, on any
 * dispatcher. When time runs out, those calls and coroutines are cancelled, and once they have
 * ended this function throws a `StatusException`: DEADLINE_EXCEEDED with a verdict. That is not a
 * `CancellationException`, so a fallback can catch it and a parent cannot miss it. A value that the
 * block returns is kept even if it is late, unless a coroutine that it launched was cut short.
 *
 * With too little time to start, the block does not run and the same exception is thrown. If the
 * request's caller has left, its code is CANCELLED. In observe-only mode the limit is reported and
 * cancels nothing. In any mode, cancelling the calling coroutine cancels the calls in the block,
 * blocking ones too.
 *
 * @param name appears in verdicts and metrics, and a policy can change the limit by it
 * @throws IllegalArgumentException unless [cap] is positive
 */
public suspend fun <T> withBudget(
  name: String,
  cap: Duration,
  block: suspend CoroutineScope.() -> T,
): T = runInScope(name, block) { Budget.current().cap(name, cap.toJavaDuration()) }

/** Does as [withBudget], within the cap and the minimum of a [policy]. See [Budget.open]. */
public suspend fun <T> withBudget(
  name: String,
  policy: HopPolicy,
  block: suspend CoroutineScope.() -> T,
): T = runInScope(name, block) { Budget.current().open(name, policy) }

/** Does as [withBudget], for a [share] of what can be spent: above 0 and up to 1. */
public suspend fun <T> withBudgetShare(
  name: String,
  share: Double,
  block: suspend CoroutineScope.() -> T,
): T = runInScope(name, block) { Budget.current().share(name, share) }

/**
 * Does as [withBudget], for a fallback that may spend the reserve. It runs to the deadline itself,
 * so limit what is in it to leave time for the answer. See [Budget.spendReserve].
 */
public suspend fun <T> withBudgetReserve(name: String, block: suspend CoroutineScope.() -> T): T =
  runInScope(name, block) { Budget.current().spendReserve(name) }

/**
 * Does as [withBudget], for work that must outlive the request, such as an audit or the clean-up in
 * a `finally`. Only [timeout] ends it, in observe-only mode too: neither the request's deadline nor
 * the cancellation of the calling coroutine does. See [Budget.detach].
 */
public suspend fun <T> withDetachedBudget(
  name: String,
  timeout: Duration,
  block: suspend CoroutineScope.() -> T,
): T = withContext(NonCancellable) {
  runInScope(name, block) { Budget.current().detach(name, timeout.toJavaDuration()) }
}

/**
 * Does as [withBudget], for a request that does not come through gRPC, such as a job or a message.
 * It keeps the service's reserve, and [timeout] holds in observe-only mode too. With a timeout that
 * is not positive, the block is refused. See [DeadlineBudgets.open].
 *
 * A policy's `interrupt` does not reach a coroutine, so put blocking code in `runInterruptible`.
 */
public suspend fun <T> DeadlineBudgets.withEntry(
  name: String,
  timeout: Duration,
  block: suspend CoroutineScope.() -> T,
): T = runInScope(name, block) { open(name, timeout.toJavaDuration()) }

/**
 * Does as the other [withEntry], within the policy's limit for [name], or else 30 s. In
 * observe-only mode it cancels nothing.
 */
public suspend fun <T> DeadlineBudgets.withEntry(
  name: String,
  block: suspend CoroutineScope.() -> T,
): T = runInScope(name, block) { open(name) }

/**
 * Returns a flow that collects this one within a scope of at most [cap], anew for each collector.
 * Use it where you would `emit` inside [withBudget], which flows forbid.
 *
 * As with `flowOn`, only the flow above is affected, and it runs ahead of the collector by a buffer
 * that `buffer` can size. The collector gets all that was emitted before it gets the failure.
 */
public fun <T> Flow<T>.withBudget(name: String, cap: Duration): Flow<T> = channelFlow {
  val outcome = runCatching { withBudget(name, cap) { collect { send(it) } } }
  // Throwing here would cancel the collector, and lose what is in the buffer.
  close(outcome.exceptionOrNull())
}
