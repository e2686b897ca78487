package io.deadlinebudget.kotlin

import io.deadlinebudget.DeadlineBudgets
import io.deadlinebudget.event.Gauge
import io.deadlinebudget.event.Limit
import io.deadlinebudget.event.Verdict
import io.deadlinebudget.fixture.Methods
import io.deadlinebudget.fixture.Rig
import io.deadlinebudget.fixture.Transport
import io.deadlinebudget.policy.Admission
import io.deadlinebudget.policy.HopPolicy
import io.grpc.CallOptions
import io.grpc.Channel
import io.grpc.ClientCall
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener
import io.grpc.Metadata
import io.grpc.MethodDescriptor.MethodType
import io.grpc.ServerCall
import io.grpc.ServerCallHandler
import io.grpc.ServerInterceptor
import io.grpc.ServerInterceptors
import io.grpc.Status
import io.grpc.util.TransmitStatusRuntimeExceptionInterceptor
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.extension.RegisterExtension
import org.junit.jupiter.params.ParameterizedClass
import org.junit.jupiter.params.provider.CsvSource
import java.time.Duration.ofMillis
import java.time.Duration.ofSeconds
import java.util.concurrent.CopyOnWriteArrayList
import java.util.concurrent.TimeUnit

/**
 * grpc-kotlin's handlers under plain `serverInterceptor()`, on real transports. The service's clock
 * is virtual wherever a test moves time. With [wrapped], an
 * interceptor hides grpc-kotlin's listener.
 */
@ParameterizedClass
@CsvSource("IN_PROCESS, false", "IN_PROCESS, true", "NETTY, false", "NETTY, true")
class HandlersTest(private val transport: Transport, private val wrapped: Boolean) {
  @JvmField @RegisterExtension
  val rig = Rig()

  private val ran = CopyOnWriteArrayList<String>()
  private val finish = CompletableDeferred<Unit>()
  private val needsHalf = HopPolicy.defaults().withCap(ofMillis(1000)).withMinimum(ofMillis(500))
  private val settings = rig.virtualBudgets("store")

  @Volatile private var beforeHalfClose = {}

  /** Recent releases of grpc-java leave no gap between the message and the half-close. */
  private val gap = object : ServerInterceptor {
    override fun <Q, A> interceptCall(
      call: ServerCall<Q, A>,
      headers: Metadata,
      next: ServerCallHandler<Q, A>,
    ) = object : SimpleForwardingServerCallListener<Q>(next.startCall(call, headers)) {
      override fun onHalfClose() {
        beforeHalfClose()
        super.onHalfClose()
      }
    }
  }

  /** Its handler starts on the thread that brings the message, so a wrong start is never missed. */
  private fun serve(
    settings: DeadlineBudgets.Builder,
    work: suspend () -> Unit = { finish.await() },
  ): Channel {
    val budgets = settings.build()
    val store = Store(Dispatchers.Unconfined) {
      ran += it
      work()
      it
    }
    val inner = listOf(TransmitStatusRuntimeExceptionInterceptor.instance()).filter { wrapped }
    val service = ServerInterceptors.intercept(store, inner + budgets.serverInterceptor() + gap)
    return rig.channel(rig.server(transport, {}, service))
  }

  /** A call that sends its request only when the test says so. */
  private class SlowCall(channel: Channel) : ClientCall.Listener<String>() {
    // A client flushes the headers of a streaming call at once.
    private val method = Methods.of(Methods.GET.fullMethodName, MethodType.CLIENT_STREAMING)
    private val call = channel.newCall(method, CallOptions.DEFAULT)
    val closed = CompletableDeferred<Throwable>()

    init {
      call.start(this, Metadata())
      call.request(1)
    }

    fun send(request: String) {
      call.sendMessage(request)
      call.halfClose()
    }

    override fun onClose(status: Status, trailers: Metadata) {
      closed.complete(status.asException(trailers))
    }
  }

  private suspend fun until(condition: () -> Boolean) {
    while (!condition()) delay(1)
  }

  private fun running() = rig.heard.level(Gauge.Kind.ADMISSION_RUNNING).toInt()

  private fun waiting() = rig.heard.level(Gauge.Kind.ADMISSION_QUEUE).toInt()

  @Test
  fun `a request that arrives with less than the minimum never runs`(): Unit = runBlocking {
    val store =
      serve(rig.budgets("store").inbound(HopPolicy.defaults().withMinimum(ofSeconds(500))))
    val options = CallOptions.DEFAULT.withDeadlineAfter(300, TimeUnit.SECONDS)

    repeat(20) {
      assertThat(failureOf { store.get("a", options) }.verdict.stage())
        .isEqualTo(Verdict.Stage.NOT_STARTED)
    }
    assertThat(ran).isEmpty()
  }

  @Test
  fun `a request whose message comes too late never runs`(): Unit = runBlocking {
    val slow = SlowCall(serve(settings.inbound(needsHalf)))
    until { rig.heard.started.isNotEmpty() }

    rig.advance(600)
    slow.send("a")

    val verdict = slow.closed.await().verdict
    assertThat(verdict.limit()).isEqualTo(Limit.MINIMUM)
    assertThat(verdict.stage()).isEqualTo(Verdict.Stage.NOT_STARTED)
    assertThat(ran).isEmpty()
  }

  @Test
  fun `a handler that has started is not refused at a late half-close`(): Unit = runBlocking {
    val store = serve(settings.inbound(needsHalf))
    beforeHalfClose = { rig.advance(600) }
    finish.complete(Unit)

    assertThat(store.get("a")).isEqualTo("a")
  }

  @Test
  fun `a warning says that a coroutine cannot be interrupted`(): Unit = runBlocking {
    val budgets = settings.inbound(HopPolicy.defaults().withInterrupt(true)).build()
    val service = ServerInterceptors.intercept(Store { it }, budgets.serverInterceptor())

    rig.channel(rig.server(transport, {}, service)).get("a")

    until { budgets.warnings().isNotEmpty() }
    assertThat(budgets.warnings().toString()).contains("is a coroutine", "runInterruptible")
  }

  @Test
  fun `a cancelled call keeps its permit until its coroutine ends`(): Unit = runBlocking {
    val cleaningUp = CompletableDeferred<Unit>()
    val store = serve(settings.admission(Admission.concurrency(1))) {
      try {
        if (ran.size == 1) awaitCancellation()
      } finally {
        cleaningUp.complete(Unit)
        withContext(NonCancellable) { finish.await() }
      }
    }
    val first = launch { store.get("first") }
    until { ran.isNotEmpty() }
    first.cancelAndJoin()
    cleaningUp.await()

    val second = async { store.get("second") }
    until { waiting() == 1 }
    rig.advance(5000)
    assertThat(running() to waiting()).isEqualTo(1 to 1)
    assertThat(ran).containsExactly("first")

    finish.complete(Unit)
    assertThat(second.await()).isEqualTo("second")
    until { running() == 0 }
  }

  @Test
  fun `a slow request that has lost its permit waits for another`(): Unit = runBlocking {
    val store = serve(settings.admission(Admission.concurrency(1)))
    val slow = SlowCall(store)
    until { running() == 1 }
    val quick = async { store.get("quick") }
    until { rig.time.pendingTimers() > 2 || ran.isNotEmpty() } // One for each call, and the lease.
    rig.advance(2000)
    until { ran.isNotEmpty() }

    slow.send("slow")
    until { waiting() == 1 }
    assertThat(ran).containsExactly("quick")

    finish.complete(Unit)
    assertThat(quick.await()).isEqualTo("quick")
    assertThat(slow.closed.await().code).isEqualTo(Status.Code.OK)
  }
}
