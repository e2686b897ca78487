package io.deadlinebudget.kotlin.start

import io.deadlinebudget.fixture.Rig
import io.deadlinebudget.fixture.Transport
import io.deadlinebudget.kotlin.Store
import io.deadlinebudget.kotlin.get
import io.grpc.inprocess.InProcessChannelBuilder
import io.grpc.inprocess.InProcessServerBuilder
import kotlinx.coroutines.runBlocking
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.extension.RegisterExtension
import org.junit.jupiter.api.io.TempDir
import java.nio.file.Path

class StartTest {
  @JvmField @RegisterExtension
  val rig = Rig()

  @Test
  fun `a slow price is awaited while observing, and replaced once enforcing`(
    @TempDir folder: Path,
  ) {
    val store = rig.server(Transport.IN_PROCESS, {}, Store().bindService())
    val start = Start(
      InProcessServerBuilder.forName(InProcessServerBuilder.generateName()),
      InProcessChannelBuilder.forAddress(store.listenSockets.first()),
    ) { channel ->
      Store(handler = Orders({ "fresh".also { _ -> channel.get(it) } }, { "cached" })::price)
    }
    rig.afterwards { start.store.shutdownNow() }
    rig.afterwards { start.server.shutdownNow() }
    val orders = rig.channel(start.server)
    val file = folder.resolve("orders.json")

    assertThat(runBlocking { orders.get(100) }).isEqualTo("fresh")
    start.advise(file)
    start.enforce(file)
    assertThat(runBlocking { orders.get(60_000) }).isEqualTo("cached")
  }
}
