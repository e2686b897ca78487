package io.deadlinebudget.kotlin

import io.deadlinebudget.DeadlineBudgets
import io.deadlinebudget.fixture.Rig
import io.deadlinebudget.fixture.Transport
import io.grpc.Context
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.asCoroutineDispatcher
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.yield
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.extension.RegisterExtension
import java.util.concurrent.CompletableFuture
import java.util.concurrent.ConcurrentLinkedQueue
import java.util.concurrent.LinkedBlockingQueue
import java.util.concurrent.ThreadPoolExecutor
import java.util.concurrent.TimeUnit
import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.resume
import kotlin.coroutines.startCoroutine
import kotlin.coroutines.suspendCoroutine
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.minutes

/** Scopes on threads that are used again, as a chain's never are. */
class ThreadsTest {
  @JvmField @RegisterExtension
  val rig = Rig()

  private val budgets = DeadlineBudgets.builder("orders").build()

  @Test
  fun `a consumer loop leaves no Context on its dispatcher's threads, however its jobs end`() {
    val leftBehind = ConcurrentLinkedQueue<Context>()
    val pool = object : ThreadPoolExecutor(2, 2, 0, TimeUnit.SECONDS, LinkedBlockingQueue()) {
      override fun afterExecute(task: Runnable, thrown: Throwable?) {
        leftBehind += Context.current()
      }
    }
    val server = rig.server(Transport.NETTY, {}, Store { it }.bindService())
    val store = rig.channel(server) { budgets.configure(it) }
    val answers = mutableListOf<String>()

    pool.asCoroutineDispatcher().use { dispatcher ->
      runBlocking(dispatcher) {
        repeat(40) { message ->
          answers += budgets.withEntry("queue", 1.minutes) {
            failureOf { withBudget("late", 1.milliseconds) { awaitCancellation() } }
            val left = launch { withBudget("left", 1.minutes) { awaitCancellation() } }
            yield()
            left.cancelAndJoin()
            withContext(Dispatchers.Unconfined) {
              withBudget("call", 1.minutes) { store.get(message) }
            }
          }
          assertThat(Context.current()).isSameAs(Context.ROOT)
        }
      }
    }

    assertThat(pool.awaitTermination(1, TimeUnit.MINUTES)).isTrue()
    assertThat(answers).isEqualTo(List(40) { "$it" })
    assertThat(leftBehind).containsOnly(Context.ROOT)
  }

  @Test
  fun `a coroutine with no dispatcher, as suspend main is, keeps its scope after a suspension`() {
    val suspended = CompletableFuture<Continuation<Unit>>()
    val left = CompletableFuture<Result<Long?>>()

    suspend {
      budgets.withEntry("main", 1.minutes) {
        suspendCoroutine { suspended.complete(it) }
        millisLeft()
      }
    }.startCoroutine(Continuation(EmptyCoroutineContext) { left.complete(it) })
    suspended.get().resume(Unit)

    assertThat(left.get().getOrThrow()).isBetween(1, 60_000)
    assertThat(Context.current()).isSameAs(Context.ROOT)
  }
}
