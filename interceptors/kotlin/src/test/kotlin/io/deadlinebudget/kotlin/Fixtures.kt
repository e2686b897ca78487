package io.deadlinebudget.kotlin

import io.deadlinebudget.DeadlineBudgets
import io.deadlinebudget.event.Verdict
import io.deadlinebudget.fixture.Methods
import io.deadlinebudget.testing.Chain
import io.grpc.CallOptions
import io.grpc.Channel
import io.grpc.Context
import io.grpc.ServerServiceDefinition
import io.grpc.Status
import io.grpc.StatusException
import io.grpc.kotlin.AbstractCoroutineServerImpl
import io.grpc.kotlin.ClientCalls
import io.grpc.kotlin.ServerCalls
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.asCoroutineDispatcher
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.runBlocking
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.api.extension.RegisterExtension
import java.util.concurrent.TimeUnit
import kotlin.coroutines.CoroutineContext
import kotlin.coroutines.EmptyCoroutineContext
import io.grpc.stub.ClientCalls as BlockingCalls

/** A service as grpc-kotlin generates one. Each of its methods runs [handler] on each request. */
class Store(
  context: CoroutineContext = EmptyCoroutineContext,
  private val handler: suspend (String) -> String = ::timeLeftAfter,
) : AbstractCoroutineServerImpl(context) {
  override fun bindService(): ServerServiceDefinition = ServerServiceDefinition
    .builder("shop.Store")
    .addMethod(ServerCalls.unaryServerMethodDefinition(context, Methods.GET, handler))
    .addMethod(
      ServerCalls.serverStreamingServerMethodDefinition(context, Methods.LIST) { request ->
        flow { request.split(",").forEach { emit(handler(it)) } }
      },
    ).addMethod(
      ServerCalls.bidiStreamingServerMethodDefinition(context, Methods.CHAT) { requests ->
        flow { requests.collect { emit(handler(it)) } }
      },
    ).build()
}

/** Works for as many milliseconds as the request says, and answers how many it was given. */
suspend fun timeLeftAfter(request: String): String {
  val given = millisLeft()
  delay(request.toLong())
  return "$given"
}

fun millisLeft(): Long? = Context.current().deadline?.timeRemaining(TimeUnit.MILLISECONDS)

suspend fun Channel.get(request: Any, options: CallOptions = CallOptions.DEFAULT): String =
  ClientCalls.unaryRpc(this, Methods.GET, "$request", options)

fun Channel.getBlocking(request: Any): String =
  BlockingCalls.blockingUnaryCall(this, Methods.GET, CallOptions.DEFAULT, "$request")

inline fun failureOf(block: () -> Unit): StatusException = assertThrows<StatusException>(block)

val Throwable.code: Status.Code get() = Status.fromThrowable(this).code

val Throwable.verdict: Verdict get() = Verdict.from(this).orElseThrow()

/** Tests in virtual time, as the service "orders" with a channel to a [Store]. */
abstract class OrdersTest {
  @JvmField @RegisterExtension
  val chain = Chain()

  val dispatcher = chain.executor().asCoroutineDispatcher()
  val storeNode = chain.service("store").serve(Store())
  private val orders = chain.service("orders")
  val budgets: DeadlineBudgets = orders.budgets()
  val store: Channel = orders.channelTo(storeNode)
  val now: Long get() = chain.elapsed().toMillis()

  fun test(body: suspend CoroutineScope.() -> Unit) = runBlocking(dispatcher, body)
}
