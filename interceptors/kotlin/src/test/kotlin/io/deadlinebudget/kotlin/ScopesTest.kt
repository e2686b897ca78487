package io.deadlinebudget.kotlin

import io.deadlinebudget.Budget
import io.deadlinebudget.event.Hop
import io.deadlinebudget.event.Limit
import io.deadlinebudget.event.Verdict
import io.deadlinebudget.policy.BudgetPolicy
import io.deadlinebudget.policy.HopPolicy
import io.deadlinebudget.policy.Mode
import io.grpc.Context
import io.grpc.Status
import io.grpc.kotlin.GrpcContextElement
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import java.time.Duration.ofMillis
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

/** What each kind of scope gives to the calls within it. */
class ScopesTest : OrdersTest() {
  @Test
  fun `every call in a scope is capped, after a suspension and on another dispatcher`() = test {
    val sent = budgets.withEntry("job", 1.seconds) {
      withBudget("pricing", 100.milliseconds) {
        val inTurn = listOf(store.get(10), store.get(10))
        val elsewhere = withContext(dispatcher.limitedParallelism(1)) { store.get(10) }
        inTurn + elsewhere + List(2) { async { store.get(10) } }.awaitAll()
      } + store.get(0)
    }

    assertThat(sent).containsExactly("100", "90", "80", "70", "70", "860")
  }

  @Test
  fun `a scope shortens the deadline sent downstream, and withTimeout does not`() = test {
    budgets.withEntry("job", 1.seconds) {
      assertThat(withTimeout(100.milliseconds) { store.get(0) }).isEqualTo("900")
      assertThat(withBudget("pricing", 100.milliseconds) { store.get(0) }).isEqualTo("100")
    }
  }

  @Test
  fun `a scope is no longer than what its parent can spend`() = test {
    budgets.withEntry("job", 1.seconds) {
      assertThat(withBudget("all", Duration.INFINITE) { store.get(0) }).isEqualTo("900")
      assertThat(withBudgetShare("half", 0.5) { store.get(0) }).isEqualTo("450")
      assertThat(withBudgetReserve("fallback") { store.get(0) }).isEqualTo("1000")
    }
  }

  @Test
  fun `a scope with less than its minimum never starts`() = test {
    val slow = HopPolicy.defaults().withMinimum(ofMillis(500))
    val failure = failureOf {
      budgets.withEntry("job", 300.milliseconds) { withBudget("render", slow) { error("it ran") } }
    }

    assertThat(failure.verdict.limit()).isEqualTo(Limit.MINIMUM)
    assertThat(failure.verdict.stage()).isEqualTo(Verdict.Stage.NOT_STARTED)
  }

  @Test
  fun `an entry for a message that has expired never starts`() = test {
    val failure = failureOf { budgets.withEntry("job", (-5).milliseconds) { error("it ran") } }

    assertThat(failure.verdict.stage()).isEqualTo(Verdict.Stage.NOT_STARTED)
  }

  @Test
  fun `a cap that is not positive is an error that names it`() = test {
    val error = assertThrows<IllegalArgumentException> { withBudget("a", Duration.ZERO) {} }

    assertThat(error).hasMessageContaining("cap")
  }

  @Test
  fun `the policy limits an entry and a scope by name`() = test {
    val policy = """{"entries": {"job": {"cap": "200ms"}}, "scopes": {"a": {"cap": "30ms"}}}"""
    budgets.update(BudgetPolicy.parse(policy))

    val sent = budgets.withEntry("job") {
      store.get(0) to
        withBudget("a", 1.seconds) { store.get(0) }
    }

    assertThat(sent).isEqualTo("180" to "30")
  }

  @Test
  fun `detached work outlives the request and its coroutine, but not its own timeout`() = test {
    val seen = mutableListOf<String>()
    failureOf {
      budgets.withEntry("job", 100.milliseconds) {
        try {
          awaitCancellation()
        } finally {
          withDetachedBudget("audit", 2.seconds) { seen += store.get(500) }
          seen += failureOf { withDetachedBudget("hung", 1.seconds) { awaitCancellation() } }
            .verdict.method()
        }
      }
    }

    assertThat(seen).containsExactly("2000", "hung")
    assertThat(now).isEqualTo(1600)
  }

  @Test
  fun `an observed scope cancels nothing, and reports what it would have cut`() = test {
    budgets.setMode(Mode.OBSERVE)
    budgets.update(BudgetPolicy.parse("""{"entries": {"job": {"cap": "50ms"}}}"""))
    val slow = HopPolicy.defaults().withMinimum(ofMillis(500))

    val sent = budgets.withEntry("job", 300.milliseconds) {
      withBudget("pricing", 20.milliseconds) { withBudget("render", slow) { store.get(200) } }
    }

    assertThat(sent).isEqualTo("300")
    assertThat(chain.waterfall().rows("orders", Hop.Kind.SCOPE).map { it.verdict().get().limit() })
      .containsExactly(Limit.CAP, Limit.MINIMUM)
  }

  @Test
  fun `an entry's own timeout holds while a tighter cap on it is observed`() = test {
    budgets.setMode(Mode.OBSERVE)
    budgets.update(BudgetPolicy.parse("""{"entries": {"job": {"cap": "50ms"}}}"""))

    val failure = failureOf { budgets.withEntry("job", 300.milliseconds) { awaitCancellation() } }

    assertThat(failure.code).isEqualTo(Status.Code.DEADLINE_EXCEEDED)
    assertThat(now).isEqualTo(300)
  }

  @Test
  fun `grpc-kotlin's element works outside a scope and inside it`() = test {
    val user = Context.key<String>("user")
    fun asUser(name: String) = GrpcContextElement(Context.current().withValue(user, name))
    val seen = mutableListOf<String>()
    suspend fun look() {
      delay(10)
      seen += "${user.get()} ${millisLeft()}"
    }

    withContext(asUser("outer")) {
      budgets.withEntry("job", 100.milliseconds) {
        look()
        withContext(asUser("inner")) {
          look()
          withBudget("pricing", 30.milliseconds) { launch { look() } }
          look()
        }
        look()
      }
      look()
    }

    assertThat(seen)
      .containsExactly("outer 90", "inner 80", "inner 20", "inner 60", "outer 50", "outer null")
    assertThat(Budget.current().remaining()).isEmpty()
  }

  @Test
  fun `listeners hear how the block ended`() = test {
    budgets.withEntry("job", 1.seconds) {
      withBudget("fine", 1.seconds) { delay(1) }
      failureOf {
        withBudget("missing", 1.seconds) { launch { throw Status.NOT_FOUND.asException() } }
      }
      failureOf { withBudget("late", 5.milliseconds) { awaitCancellation() } }
      val left = launch { withBudget("left", 1.seconds) { awaitCancellation() } }
      delay(1)
      left.cancel()
    }

    val rows = chain.waterfall().rows("orders", Hop.Kind.SCOPE)
    assertThat(rows.map { "${it.hop().method()} ${it.code()}" })
      .containsExactlyInAnyOrder(
        "fine OK",
        "missing NOT_FOUND",
        "late DEADLINE_EXCEEDED",
        "left CANCELLED",
      )
  }
}
