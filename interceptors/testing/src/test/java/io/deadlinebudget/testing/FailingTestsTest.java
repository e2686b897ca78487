package io.deadlinebudget.testing;

import static io.deadlinebudget.testing.Shop.ORDER;
import static io.deadlinebudget.testing.Shop.QUERY;
import static io.deadlinebudget.testing.Shop.answering;
import static io.deadlinebudget.testing.Shop.call;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.function.Executable;

/** Plays JUnit's part, to see what a user sees when a test goes wrong. */
class FailingTestsTest {
  private final Chain chain = new Chain();
  private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

  @Test
  void aChainWithNothingToWaitForFailsAndSaysWhereItWaits() throws Exception {
    Node store = chain.stockService("store").serve(Shop.store()).inject(Fault.hang());
    assertThat(runTest(() -> call(store.channel(), QUERY)))
        .hasMessageContaining("every thread waits and no timer is set")
        .hasMessageContaining("blockingUnaryCall")
        .hasMessageContaining("FaultInjector");
  }

  @Test
  void aCallThatWaitsForAServiceThatNeverComesFailsTheTest() throws Exception {
    Channel absent = chain.service("store").channel();
    CallOptions patient = CallOptions.DEFAULT.withWaitForReady();
    assertThat(runTest(() -> ClientCalls.blockingUnaryCall(absent, QUERY, patient, "")))
        .hasMessageContaining("a test may last a week");
  }

  @Test
  void aSystemDeadlineDeepInTheChainFailsTheTestWithTheRemedy() throws Exception {
    Node orders = chain.service("orders");
    Channel store = orders.channelTo(chain.service("store").serve(Shop.store()));
    orders.serve(answering(ORDER, () -> call(store, QUERY, Deadline.after(1, SECONDS))));
    assertThat(runTest(() -> call(orders.channel(), ORDER)))
        .hasMessageContaining("shop.Store/Query")
        .hasMessageContaining("stub.withDeadline(chain.deadlineAfter(...))");
  }

  @Test
  void anAssertionThatFailsInAHandlerFailsTheTest() throws Exception {
    AssertionError wrong = new AssertionError("wrong request");
    Node store = chain.service("store");
    store.serve(
        answering(
            QUERY,
            () -> {
              throw wrong;
            }));
    Executable test =
        () -> {
          assertThatThrownBy(() -> call(store.channel(), QUERY)).hasMessageStartingWith("UNKNOWN");
        };
    assertThat(runTest(test)).isSameAs(wrong);
  }

  @Test
  void aTimeoutOfJUnitEndsAChainThatStaysBusy() throws Exception {
    Thread junit = Thread.currentThread();
    Executable test =
        () -> {
          junit.interrupt();
          Thread.sleep(60_000);
        };
    assertThat(runTest(test)).hasMessageContaining("still busy");
  }

  @Test
  void aFailedTestPrintsItsWaterfall() throws Exception {
    Node store = chain.service("store").serve(Shop.store());
    assertThat(runTest(() -> assertThat(call(store.channel(), QUERY)).isEmpty())).isNotNull();
    assertThat(printed.toString(UTF_8)).contains("Waterfall of the test:", "store Query");
  }

  @Test
  void aTestThatPassesPrintsNothingAndLeavesNothingBehind() throws Exception {
    CompletableFuture<Thread> handler = new CompletableFuture<>();
    Node store = chain.service("store");
    store.serve(
        answering(
            QUERY,
            () -> {
              handler.complete(Thread.currentThread());
              chain.sleep(ofSeconds(100));
              return "row";
            }));
    ManagedChannel channel = store.channel();
    Executable test = () -> assertThatThrownBy(() -> call(channel, QUERY));
    assertThat(runTest(test)).isNull();

    handler.join().join(30_000);
    assertThat(handler.join().isAlive()).isFalse();
    assertThat(channel.isTerminated()).isTrue();
    assertThat(printed.size()).isZero();
    assertThatThrownBy(() -> chain.service("late")).hasMessageContaining("serves one test");
  }

  /** Runs a test and its clean-up, and returns its failure or null. */
  private Throwable runTest(Executable test) throws InterruptedException {
    Throwable failure =
        catchThrowable(
            () ->
                chain.interceptTestMethod(
                    () -> {
                      test.execute();
                      return null;
                    },
                    null,
                    null));
    Object context =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {ExtensionContext.class},
            (proxy, method, arguments) ->
                method.getName().equals("getDisplayName")
                    ? "the test"
                    : Optional.ofNullable(failure));
    PrintStream out = System.out;
    System.setOut(new PrintStream(printed, true, UTF_8));
    try {
      chain.afterEach((ExtensionContext) context);
    } finally {
      System.setOut(out);
    }
    return failure;
  }
}
