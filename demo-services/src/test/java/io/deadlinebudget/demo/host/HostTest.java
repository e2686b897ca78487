package io.deadlinebudget.demo.host;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.services.Database;
import io.deadlinebudget.demo.shop.CachedOrder;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.testing.waterfall.Waterfall;
import io.grpc.ManagedChannel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class HostTest {
  private static final OrderRequest ORDER = OrderRequest.newBuilder().setId("3").build();

  private final Waterfall waterfall = new Waterfall();
  private Host host;
  private ManagedChannel channel;

  @AfterEach
  void close() {
    channel.shutdownNow();
    host.close();
  }

  @Test
  void aHungQueryIsCancelledInH2AndTheVerdictNamesIt() throws Exception {
    Faults faults = new Faults(ofMinutes(1));
    startStore(Stack.LIBRARY, faults, waterfall);
    faults.inject(StoreFault.HUNG_DATABASE);

    Throwable failure = catchThrowable(() -> StoreGrpc.newBlockingStub(channel).query(ORDER));

    assertThat(Verdict.from(failure).orElseThrow().toString())
        .contains("service=store method=jdbc/query limit=cap budget=150ms");
    assertThat(faults.awaitStalledQuery().orElseThrow()).isLessThan(ofSeconds(30));
  }

  @ParameterizedTest
  @EnumSource(names = {"STOCK", "OBSERVE_ONLY"})
  void aQueryRunsPastItsCapUnlessThatIsEnforced(Stack stack) throws Exception {
    Faults faults = new Faults(ofMillis(250));
    startStore(stack, faults, waterfall);
    faults.inject(StoreFault.HUNG_DATABASE);

    assertThat(
            StoreGrpc.newBlockingStub(channel).withDeadlineAfter(1, MINUTES).query(ORDER).getItem())
        .isEqualTo("kettle");

    assertThat(waterfall.rows().stream().flatMap(row -> row.verdict().stream()))
        .filteredOn(verdict -> verdict.method().equals("jdbc/query"))
        .hasSize(stack == Stack.STOCK ? 0 : 1);
  }

  @Test
  void closingLetsACallThatIsUnderWayFinish() throws Exception {
    CountDownLatch arrived = new CountDownLatch(1);
    Faults faults = new Faults(ofMinutes(1));
    faults.inject(StoreFault.SLOW_CACHE);
    startStore(
        Stack.LIBRARY,
        faults,
        new BudgetListener() {
          @Override
          public void onHopStart(Hop hop) {
            arrived.countDown();
          }
        });
    Future<CachedOrder> answer = StoreGrpc.newFutureStub(channel).getCached(ORDER);
    arrived.await();

    host.close();

    assertThat(answer.get()).isEqualTo(CachedOrder.getDefaultInstance());
  }

  private void startStore(Stack stack, Faults faults, BudgetListener listener) throws Exception {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    host = new Host(stack, anyPort, List.of(listener), List.of());
    channel = Replicas.channel("store", List.of(host.store(Database.inMemory(), faults))).build();
  }
}
