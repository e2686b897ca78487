package io.deadlinebudget.kotlin

import io.deadlinebudget.fixture.Methods
import io.grpc.Status
import io.grpc.kotlin.ClientCalls
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.flowOn
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.flow.toList
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class FlowTest : OrdersTest() {
  private fun list(delays: String) = ClientCalls.serverStreamingRpc(store, Methods.LIST, delays)

  @Test
  fun `a flow that is collected in a scope has its deadline on any dispatcher`() = test {
    val calls = flowOf(10, 10).map { store.get(it) }.flowOn(dispatcher.limitedParallelism(1))

    assertThat(budgets.withEntry("job", 100.milliseconds) { calls.toList() })
      .containsExactly("90", "80")
  }

  @Test
  fun `the operator limits the flow above it, anew for each collector`() = test {
    val prices = list("10,10").withBudget("prices", 80.milliseconds).map { "$it ${millisLeft()}" }

    budgets.withEntry("job", 1.seconds) {
      assertThat(prices.toList()).containsExactly("80 990", "70 980")
      assertThat(prices.toList()).containsExactly("80 970", "70 960")
    }
  }

  @Test
  fun `a slow collector gets all that arrived, and then the timeout`() = test {
    val seen = mutableListOf<String>()
    budgets.withEntry("job", 1.seconds) {
      val failure = failureOf {
        list("10,10,10,500").withBudget("prices", 80.milliseconds).collect {
          delay(100)
          seen += it
        }
      }

      assertThat(seen).containsExactly("80", "70", "60")
      assertThat(failure.verdict.method()).isEqualTo("prices")
    }
  }

  @Test
  fun `a collector that stops early cancels the stream`() = test {
    budgets.withEntry("job", 1.seconds) {
      assertThat(list("10,500").withBudget("prices", 80.milliseconds).first()).isEqualTo("80")
    }

    assertThat(chain.waterfall().inbound("store").code()).isEqualTo(Status.Code.CANCELLED)
    assertThat(now).isEqualTo(10)
  }
}
