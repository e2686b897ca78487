package io.deadlinebudget.kotlin.start

import io.deadlinebudget.DeadlineBudgets
import io.deadlinebudget.check.advice.Advisor
import io.deadlinebudget.kotlin.withBudget
import io.deadlinebudget.kotlin.withBudgetReserve
import io.deadlinebudget.policy.BudgetPolicy
import io.deadlinebudget.policy.Mode
import io.grpc.BindableService
import io.grpc.Channel
import io.grpc.ManagedChannelBuilder
import io.grpc.ServerBuilder
import io.grpc.Status
import io.grpc.StatusException
import java.nio.file.Path
import kotlin.io.path.writeText
import kotlin.time.Duration.Companion.milliseconds

/** The code of the manual's page "Start with Kotlin". */
class Start(
  serverBuilder: ServerBuilder<*>,
  channelBuilder: ManagedChannelBuilder<*>,
  orders: (Channel) -> BindableService,
) {
  val advisor = Advisor()
  val budgets = DeadlineBudgets.builder("orders")
    .mode(Mode.OBSERVE)
    .logVerdicts(true)
    .addListener(advisor)
    .build()
  val store = budgets.wrap(channelBuilder).build()
  val server = budgets.configure(serverBuilder).addService(orders(store)).build().start()

  fun advise(file: Path) {
    file.writeText(advisor.advice("orders").policy().toJson())
  }

  fun enforce(file: Path) {
    budgets.update(BudgetPolicy.read(file))
    budgets.setMode(Mode.ENFORCE)
  }
}

fun interface Prices {
  suspend fun quote(item: String): String
}

class Orders(private val pricing: Prices, private val cache: Prices) {
  suspend fun price(item: String): String = try {
    withBudget("pricing", 80.milliseconds) { pricing.quote(item) }
  } catch (e: StatusException) {
    if (e.status.code != Status.Code.DEADLINE_EXCEEDED) throw e
    withBudgetReserve("cached") { cache.quote(item) }
  }
}
