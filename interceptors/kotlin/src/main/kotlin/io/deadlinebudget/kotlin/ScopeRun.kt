package io.deadlinebudget.kotlin

import io.deadlinebudget.Budget
import io.deadlinebudget.event.Verdict
import io.grpc.Context
import io.grpc.Status
import io.grpc.StatusException
import io.grpc.StatusRuntimeException
import io.grpc.kotlin.GrpcContextElement
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.job
import kotlinx.coroutines.withContext
import kotlin.coroutines.Continuation
import kotlin.coroutines.ContinuationInterceptor
import kotlin.coroutines.CoroutineContext
import kotlin.coroutines.jvm.internal.CoroutineStackFrame
import kotlin.coroutines.startCoroutine

private const val MOST_CAUSES = 100

/** Runs [block] in the scope that [open] returns, and closes that with the outcome. */
internal suspend fun <T> runInScope(
  name: String,
  block: suspend CoroutineScope.() -> T,
  open: () -> Budget.Scope,
): T {
  currentCoroutineContext().ensureActive()
  val scope =
    try {
      open()
    } catch (refusal: StatusRuntimeException) {
      throw refusal.asStatusException()
    }
  val outcome = runCatching { ScopeRun<T>(name, scope).run(block) }
  val failure = outcome.exceptionOrNull()
  scope.close(if (failure is CancellationException) Status.CANCELLED.asException() else failure)
  return outcome.getOrThrow()
}

/**
 * Ties a budget scope to the job that runs its block, so that the end of either cancels the other.
 *
 * Make it on the thread that opened the scope, before anything suspends, and run it once. The
 * cancellations may come from any thread.
 */
private class ScopeRun<T>(private val name: String, private val scope: Budget.Scope) {
  private val context = scope.leave()

  /** The block's Context. Cancelling it ends the calls, and leaves the scope's report for later. */
  private val calls = context.withCancellation()

  /** An entry's timeout holds even where a tighter cap on that entry is only observed. */
  private val cancelsBlock = scope.isEnforced || context.deadline != Context.current().deadline

  @Volatile private var returned: Result<T>? = null

  @Volatile private var childWasCutShort = false

  suspend fun run(block: suspend CoroutineScope.() -> T): T = try {
    withContext(blockContext(currentCoroutineContext())) {
      val job = coroutineContext.job
      tieTo(job)
      val value = block()
      if (job.isCancelled && job.launchedChildren().any()) {
        childWasCutShort = true
      }
      returned = Result.success(value)
      value
    }
  } catch (failure: Exception) {
    outcomeAfter(failure, currentCoroutineContext())
  }

  /**
   * Uses grpc-kotlin's own element, so that the innermost one replaces the others. Only a
   * dispatcher attaches it again after a suspension, and `suspend fun main` has none.
   */
  private fun blockContext(caller: CoroutineContext): CoroutineContext =
    GrpcContextElement(calls) + (caller[ContinuationInterceptor] ?: Dispatchers.Default)

  private fun tieTo(job: Job) {
    job.onCancelling {
      // This runs before the children hear of it, so one that is cancelled was not wanted.
      if (job.launchedChildren().any { !it.isCancelled }) {
        childWasCutShort = true
      }
      // If the scope has ended, the calls must hear its reason, which may be a timeout. A block
      // that has returned leaves them to the scope's close, which spares a body yet to be read.
      if (job.isCancelled && !context.isCancelled) {
        calls.cancel(Status.CANCELLED.asRuntimeException())
      }
    }
    if (cancelsBlock) {
      context.addListener(
        { job.cancel(CancellationException("the budget scope \"$name\" is over")) },
        Runnable::run,
      )
    }
  }

  /** Returns the value that came in spite of [failure], or throws what the caller should see. */
  private fun outcomeAfter(failure: Exception, caller: CoroutineContext): T {
    // Causes can form a cycle, on which Status.fromThrowable would never return.
    val code =
      generateSequence<Throwable>(failure) { it.cause }
        .take(MOST_CAUSES)
        .firstOrNull { it is StatusException || it is StatusRuntimeException }
        ?.let { Status.fromThrowable(it).code }
    val stopped = code == Status.Code.CANCELLED || code == Status.Code.DEADLINE_EXCEEDED
    if (!stopped && failure !is CancellationException) {
      throw failure
    }
    // A blocking stub reports a cancellation as a failure, which would bring the parent down.
    caller.ensureActive()
    if (!cancelsBlock || !scope.isOver) {
      throw failure
    }
    if (failure is CancellationException) {
      returned?.takeUnless { childWasCutShort }?.let { return it.getOrThrow() }
    } else if (Verdict.from(failure).isPresent) {
      throw if (failure is StatusRuntimeException) failure.asStatusException() else failure
    }
    throw scope.failure().asStatusException().apply { addSuppressed(failure) }
  }
}

/**
 * Runs [action] as soon as this job is cancelled, or else when it completes. `invokeOnCompletion`
 * would wait for a thread that is blocked in a call, and a child job would show among the block's
 * own children. A bare coroutine with no dispatcher does neither.
 */
private fun Job.onCancelling(action: () -> Unit) {
  suspend { awaitCancellation() }.startCoroutine(Continuation(this) { action() })
}

/** Leaves out the jobs of `withContext` and its like, which are the coroutine itself at work. */
private fun Job.launchedChildren(): Sequence<Job> = children.filter { it !is CoroutineStackFrame }

/** Returns the same failure as the type that grpc-kotlin's stubs throw, so one `catch` has both. */
private fun StatusRuntimeException.asStatusException(): StatusException =
  status.asException(trailers)
