package io.deadlinebudget.kotlin

import io.deadlinebudget.Budget
import io.deadlinebudget.event.Limit
import io.deadlinebudget.policy.Mode
import io.deadlinebudget.spi.OutboundHop
import io.grpc.Context
import io.grpc.Metadata
import io.grpc.Status
import io.grpc.StatusException
import io.grpc.kotlin.GrpcContextElement
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.TimeoutCancellationException
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.cancelChildren
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.isActive
import kotlinx.coroutines.job
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.EnumSource
import java.io.IOException
import java.time.Duration.ofMillis
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

/** How a scope ends when it runs out, is cancelled or fails. */
class CancellationTest : OrdersTest() {
  private fun inJob(body: suspend () -> Unit) =
    test { budgets.withEntry("job", 1.seconds) { body() } }

  private suspend fun cleanUpSlowly() {
    try {
      awaitCancellation()
    } finally {
      withContext(NonCancellable) { delay(100) }
    }
  }

  @Test
  fun `a timeout cancels the calls and the children, and a fallback can catch it`() = test {
    budgets.withEntry("job", 1.seconds) {
      val failure = failureOf {
        withBudget("pricing", 80.milliseconds) {
          launch { awaitCancellation() }
          store.get(500)
        }
      }

      assertThat(failure.code).isEqualTo(Status.Code.DEADLINE_EXCEEDED)
      assertThat(failure.verdict.toString())
        .isEqualTo(
          "verdict: service=orders method=pricing limit=cap budget=80ms spent=80ms (running)",
        )
      assertThat(chain.waterfall().outbound("orders").code()).isEqualTo(failure.code)
      assertThat(isActive).isTrue()
      assertThat(store.get(0)).isEqualTo("820")
    }
  }

  @Test
  fun `a timeout that nobody catches fails the parent`() = inJob {
    val failure = failureOf {
      coroutineScope { launch { withBudget("pricing", 80.milliseconds) { awaitCancellation() } } }
    }

    assertThat(failure.verdict.method()).isEqualTo("pricing")
  }

  @Test
  fun `a blocking call that the scope cuts keeps its verdict, in the same type`() = inJob {
    val failure = failureOf { withBudget("pricing", 80.milliseconds) { store.getBlocking(500) } }

    assertThat(failure.verdict.method()).isEqualTo("shop.Store/Get")
    assertThat(failure.verdict.limit()).isEqualTo(Limit.CAP)
    assertThat(now).isEqualTo(80)
  }

  @Test
  fun `an outer timeout passes by a fallback for the inner scope`() = inJob {
    val failure = failureOf {
      withBudget("outer", 50.milliseconds) {
        try {
          withBudget("inner", 80.milliseconds) { store.get(500) }
        } catch (_: StatusException) {
          error("the fallback ran")
        }
      }
    }

    assertThat(failure.verdict.method()).isEqualTo("outer")
  }

  @Test
  fun `a late result is returned`() = inJob {
    val blocked =
      withBudget("pricing", 80.milliseconds) { "late".also { chain.sleep(ofMillis(99)) } }
    val partial = withBudget("pricing", 80.milliseconds) {
      val prices = mutableListOf<String>()
      try {
        repeat(5) { prices += store.get(30) }
      } catch (_: CancellationException) {
        prices += "and more"
      }
      prices
    }

    assertThat(blocked).isEqualTo("late")
    assertThat(partial).containsExactly("80", "50", "and more")
  }

  @Test
  fun `a result is kept when the loser of a race is slow to stop`() = inJob {
    val winner: String? = withBudget("race", 80.milliseconds) {
      launch { cleanUpSlowly() }
      delay(10)
      coroutineContext.cancelChildren()
      null
    }

    assertThat(winner).isNull()
    assertThat(now).isEqualTo(110)
  }

  @Test
  fun `a result does not hide a child that was cut short`() = inJob {
    failureOf { withBudget("returned first", 80.milliseconds) { launch { store.get(500) } } }
    failureOf {
      withBudget("returned last", 80.milliseconds) {
        launch { store.get(500) }
        chain.sleep(ofMillis(100))
      }
    }
  }

  @Test
  fun `the block's job has no children but the block's own`() = inJob {
    withBudget("pricing", 80.milliseconds) {
      assertThat(coroutineContext.job.children.toList()).isEmpty()
    }
  }

  @Test
  fun `the block's own failures pass unchanged`() = inJob {
    assertThrows<TimeoutCancellationException> {
      withBudget("pricing", 80.milliseconds) { withTimeout(10) { awaitCancellation() } }
    }
    assertThrows<IOException> {
      withBudget("pricing", 80.milliseconds) {
        chain.sleep(ofMillis(100))
        throw IOException("the disk is full")
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  fun `cancelling the coroutine cancels its calls, and does not fail its parent`(mode: Mode) =
    test {
      budgets.setMode(mode)
      val job = launch {
        budgets.withEntry("job") {
          launch { store.get(500) }
          store.getBlocking(500)
        }
      }

      delay(10)
      job.cancelAndJoin()

      assertThat(now).isEqualTo(10)
      assertThat(
        chain.waterfall().rows().map {
          it.code()
        },
      ).hasSize(5).containsOnly(Status.Code.CANCELLED)
    }

  @Test
  fun `a child's failure cancels a sibling's blocking call, and is what the caller gets`() = inJob {
    val failure = failureOf {
      withBudget("pricing", 800.milliseconds) {
        launch { store.getBlocking(500) }
        delay(10)
        async { throw Status.NOT_FOUND.asException() }.await()
      }
    }

    assertThat(failure.code).isEqualTo(Status.Code.NOT_FOUND)
    assertThat(now).isEqualTo(10)
  }

  @Test
  fun `a response that the block returns can still be read`() = inJob {
    val download = withBudget("download", 80.milliseconds) {
      checkNotNull(OutboundHop.start(Context.current(), "http", "files")).apply { handOver {} }
    }

    assertThat(download.failure()).isNull()
    download.end(Status.Code.OK, Metadata())
  }

  @Test
  fun `cancelling the coroutine cancels the work that it handed off`() = inJob {
    val handedOff = CompletableDeferred<Context>()
    coroutineScope {
      val job = launch {
        withBudget("pricing", 80.milliseconds) {
          handedOff.complete(Budget.current().handOff())
          awaitCancellation()
        }
      }
      handedOff.await()
      job.cancelAndJoin()
    }

    assertThat(handedOff.await().isCancelled).isTrue()
  }

  @Test
  fun `a scope ends as cancelled when the request's caller leaves`() = inJob {
    val request = Context.current().withCancellation()
    val failure = failureOf {
      withContext(GrpcContextElement(request)) {
        withBudget("pricing", 80.milliseconds) {
          request.cancel(null)
          awaitCancellation()
        }
      }
    }

    assertThat(failure.code).isEqualTo(Status.Code.CANCELLED)
    assertThat(now).isZero()
  }
}
