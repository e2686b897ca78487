package io.deadlinebudget.kotlin

import io.deadlinebudget.fixture.Methods
import io.deadlinebudget.policy.Admission
import io.deadlinebudget.policy.HopPolicy
import io.deadlinebudget.testing.Chain
import io.deadlinebudget.testing.Fault
import io.grpc.CallOptions
import io.grpc.Status
import io.grpc.StatusException
import io.grpc.kotlin.ClientCalls
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.asCoroutineDispatcher
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeoutOrNull
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.extension.RegisterExtension
import java.time.Duration.ofMillis
import java.time.Duration.ofSeconds
import java.util.concurrent.atomic.AtomicInteger
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

/** Chains of grpc-kotlin's handlers, which are given no dispatcher unless a test says so. */
class CoroutineChainTest {
  @JvmField @RegisterExtension
  val chain = Chain()

  private val dispatcher = chain.executor().asCoroutineDispatcher()

  @Test
  fun `a hung store is given up on in time`(): Unit = runBlocking(dispatcher) {
    val store = chain.service("store").serve(Store()).inject(Fault.hang())
    val toStore = chain.service("orders").channelTo(store)

    assertThat(withTimeoutOrNull(20.seconds) { toStore.get(0) }).isNull()
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(20))
  }

  private fun within(millis: Long) =
    CallOptions.DEFAULT.withDeadline(chain.deadlineAfter(ofMillis(millis)))

  @Test
  fun `a scope's verdict reaches the top of a chain`(): Unit = runBlocking(dispatcher) {
    val store = chain.service("store")
    store.serve(Store { withBudget("query", 10.seconds) { awaitCancellation() } })
    val orders = chain.service("orders")
    val toStore = orders.channelTo(store)
    orders.serve(Store { delay(1.seconds).let { toStore.get("row") } })

    val failure = failureOf { orders.channel().get("order", within(30_000)) }

    assertThat(failure.code).isEqualTo(Status.Code.DEADLINE_EXCEEDED)
    assertThat(failure.verdict.toString()).contains("service=store method=query limit=cap")
    assertThat(chain.waterfall().inbound("store").received()).contains(ofSeconds(28))
    assertThat(chain.elapsed()).isEqualTo(ofSeconds(11))
  }

  @Test
  fun `a handler falls back on its reserve`(): Unit = runBlocking(dispatcher) {
    val orders = chain.service("orders")
    val toStore = orders.channelTo(chain.service("store").serve(Store()))
    orders.serve(
      Store {
        try {
          withBudget("fresh", 1.seconds) { toStore.get(500) }
        } catch (_: StatusException) {
          withBudgetReserve("stale") { toStore.get(20) }
        }
      },
    )

    assertThat(orders.channel().get("order", within(300))).isEqualTo("30")
    assertThat(chain.elapsed()).isEqualTo(ofMillis(290))
  }

  @Test
  fun `a fault strikes before the coroutine starts`(): Unit = runBlocking(dispatcher) {
    val runs = AtomicInteger()
    val store = chain.service("store").serve(Store { "${runs.incrementAndGet()} ${millisLeft()}" })
    store.inject(Fault.fail(Status.UNAVAILABLE).times(1)).inject(Fault.delay(ofMillis(40)))

    assertThat(failureOf { store.channel().get("") }.code).isEqualTo(Status.Code.UNAVAILABLE)
    assertThat(store.channel().get("", within(100))).isEqualTo("1 60")
  }

  @Test
  fun `a service keeps a dispatcher that it was given`(): Unit = runBlocking(dispatcher) {
    val oneAtATime =
      Store(dispatcher.limitedParallelism(1)) { it.also { chain.sleep(ofMillis(10)) } }
    val store = chain.service("store").serve(oneAtATime).channel()

    List(3) { async { store.get(it) } }.awaitAll()

    assertThat(chain.elapsed()).isEqualTo(ofMillis(30))
  }

  @Test
  fun `a call that its cap cuts keeps its permit until its coroutine ends`(): Unit =
    runBlocking(dispatcher) {
      val store = chain.service("store") {
        it.admission(Admission.concurrency(1).withStreams(true))
          .inbound(Methods.GET.fullMethodName, HopPolicy.defaults().withCap(ofMillis(50)))
      }
      store.serve(Store { withContext(NonCancellable) { timeLeftAfter(it) } })

      assertThat(failureOf { store.channel().get(5000) }.verdict.budget()).isEqualTo(ofMillis(50))
      ClientCalls.serverStreamingRpc(store.channel(), Methods.LIST, "0").collect()

      assertThat(chain.elapsed()).isEqualTo(ofSeconds(5))
    }

  @Test
  fun `a stream's permit is not held for a coroutine that never began`(): Unit =
    runBlocking(dispatcher) {
      val busy = dispatcher.limitedParallelism(1)
      val node = chain.service("store") { it.admission(Admission.concurrency(1).withStreams(true)) }
      val store = node.serve(Store(busy)).channel()
      launch(busy) { chain.sleep(ofMillis(20)) }
      delay(1)

      withTimeoutOrNull(10.milliseconds) {
        ClientCalls.bidiStreamingRpc(store, Methods.CHAT, flow { awaitCancellation() }).collect()
      }

      assertThat(ClientCalls.bidiStreamingRpc(store, Methods.CHAT, flowOf("0")).toList()).hasSize(1)
      assertThat(chain.elapsed()).isLessThan(ofSeconds(2))
    }
}
