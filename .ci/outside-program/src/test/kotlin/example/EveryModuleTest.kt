package example

import io.deadlinebudget.DeadlineBudgets
import io.deadlinebudget.check.advice.Advisor
import io.deadlinebudget.event.Verdict
import io.deadlinebudget.http.BudgetHttpClient
import io.deadlinebudget.jdbc.BudgetDataSource
import io.deadlinebudget.kotlin.withBudget
import io.deadlinebudget.micrometer.MicrometerListener
import io.deadlinebudget.opentelemetry.OpenTelemetryListener
import io.deadlinebudget.testing.Chain
import io.deadlinebudget.virtualtime.VirtualTime
import io.micrometer.core.instrument.simple.SimpleMeterRegistry
import io.opentelemetry.api.OpenTelemetry
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.runBlocking
import org.h2.jdbcx.JdbcDataSource
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import org.junit.jupiter.api.extension.RegisterExtension
import org.springframework.boot.SpringApplication
import org.springframework.boot.autoconfigure.EnableAutoConfiguration
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.net.http.HttpTimeoutException
import java.sql.SQLTimeoutException
import java.time.Duration.ofMillis
import kotlin.time.Duration.Companion.milliseconds

/** Uses each installed module once, with none of the optional frameworks present. */
class EveryModuleTest {
  @Test
  fun `a spent budget refuses SQL and HTTP, and the listeners hear it`() {
    val time = VirtualTime()
    val registry = SimpleMeterRegistry()
    val advisor = Advisor()
    val budgets = DeadlineBudgets.builder("outside")
      .ticker(time.ticker())
      .scheduler(time.scheduler())
      .addListener(MicrometerListener.create(registry))
      .addListener(OpenTelemetryListener.create(OpenTelemetry.noop()))
      .addListener(advisor)
      .build()
    val database = BudgetDataSource.wrap(JdbcDataSource().apply { setURL("jdbc:h2:mem:") })
    val http = BudgetHttpClient.wrap(HttpClient.newHttpClient())
    val neverSent = HttpRequest.newBuilder(URI("http://127.0.0.1:0/")).build()

    budgets.open("job", ofMillis(100)).use {
      time.advance(ofMillis(95))
      assertThrows<SQLTimeoutException> { database.connection }
      assertThrows<HttpTimeoutException> { http.send(neverSent, BodyHandlers.discarding()) }
    }

    assertTrue(registry.get("deadline_budget.hop.verdicts").counters().isNotEmpty())
    assertTrue(advisor.advice("outside").hops().isNotEmpty())
  }

  @Test
  fun `a scope cancels its coroutine`() {
    val failure = runBlocking {
      runCatching { withBudget("pricing", 20.milliseconds) { awaitCancellation() } }
    }

    assertEquals("pricing", Verdict.from(failure.exceptionOrNull()!!).orElseThrow().method())
  }

  @EnableAutoConfiguration
  open class Application

  @Test
  fun `Spring Boot makes the budgets from properties`() {
    SpringApplication.run(Application::class.java, "--deadline-budget.inbound.cap=7s").use {
      assertTrue("7s" in it.getBean(DeadlineBudgets::class.java).policy().toJson())
    }
  }
}

class ChainTest {
  @JvmField
  @RegisterExtension
  val chain = Chain()

  @Test
  fun `an hour passes in virtual time`() {
    chain.sleep(ofMillis(3_600_000))

    assertEquals(1, chain.elapsed().toHours())
  }
}
