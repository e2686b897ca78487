package io.deadlinebudget.testing;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.testing.waterfall.Waterfall;
import io.grpc.Deadline;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/**
 * Runs services in-process and in virtual time, for one test. Keep it in an instance field with
 * {@code @RegisterExtension}.
 *
 * <pre>{@code
 * Node store = chain.service("store").serve(new Store()).inject(Fault.hang());
 * Node orders = chain.service("orders");
 * orders.serve(new Orders(orders.channelTo(store)));
 * }</pre>
 *
 * <p>The test, its {@code @BeforeEach} and {@code @AfterEach} methods and all handlers run on the
 * chain's threads, and may block. Whenever all of those wait, time jumps to the next timer; if
 * there is none, the test fails. The chain cannot see other threads, so give the services {@link
 * #executor} and {@link #scheduler}.
 *
 * <p>After the test it prints the waterfall if the test failed, and stops every server, channel and
 * thread. Thread-safe.
 */
public final class Chain implements InvocationInterceptor, AfterEachCallback {
  private final Driver driver = new Driver();
  private final ClockGuard guard = new ClockGuard(driver);
  private final InProcess transport = new InProcess(driver, guard);
  private final Waterfall waterfall = new Waterfall();
  private final Set<String> names = ConcurrentHashMap.newKeySet();
  private volatile boolean finished;

  /** Makes an empty chain whose clock reads zero. Register it on an instance field. */
  public Chain() {}

  /** Adds a service with the default settings. */
  public Node service(String name) {
    return service(name, settings -> {});
  }

  /**
   * Adds a service with settings of its own. They must leave the ticker, scheduler and executor as
   * they are. Backoffs have no jitter unless they set a source of it.
   */
  public Node service(String name, Consumer<DeadlineBudgets.Builder> settings) {
    DeadlineBudgets.Builder builder =
        DeadlineBudgets.builder(name)
            .ticker(ticker())
            .scheduler(scheduler())
            .executor(executor())
            .random(() -> 0.5)
            .addListener(waterfall);
    settings.accept(builder);
    return add(name, builder.build());
  }

  /** Adds a service that runs on plain gRPC, and so has no rows in the waterfall. */
  public Node stockService(String name) {
    return add(name, null);
  }

  /** Returns a deadline in virtual time, for {@code stub.withDeadline}. */
  public Deadline deadlineAfter(Duration budget) {
    return driver.time().deadlineAfter(budget);
  }

  /**
   * Lets the services use {@code stub.withDeadlineAfter}, which otherwise fails the test. Such a
   * deadline loses the real time that passes before its call starts, so assert no exact times.
   */
  public Chain convertSystemDeadlines() {
    guard.convert();
    return this;
  }

  /**
   * Blocks for a virtual time, as work that takes no notice of cancellation would.
   *
   * @throws IllegalStateException on a thread that is not the chain's
   * @throws io.grpc.StatusRuntimeException CANCELLED if the thread is interrupted
   */
  public void sleep(Duration time) {
    if (!driver.ownsCurrentThread()) {
      throw new IllegalStateException(
          "sleep needs one of the chain's threads, but ran on \"%s\": register the chain with"
                  .formatted(Thread.currentThread().getName())
              + " @RegisterExtension, and run all work on chain.executor()");
    }
    driver.sleep(Fault.notNegative("time", time), new CountDownLatch(1));
  }

  /** Returns the virtual time that has passed. */
  public Duration elapsed() {
    return driver.time().elapsed();
  }

  /**
   * Returns the waterfall of all services. In a test, it first lets the chain finish what takes no
   * time, such as passing a cancellation down.
   */
  public Waterfall waterfall() {
    if (driver.ownsCurrentThread()) {
      sleep(Duration.ZERO);
    }
    return waterfall;
  }

  /**
   * Returns an executor for fan-outs, futures and coroutines. What a task throws fails the test. On
   * {@code executor().asCoroutineDispatcher()}, {@code delay} and {@code withTimeout} are virtual.
   */
  public Executor executor() {
    return driver.executor();
  }

  /** Returns a scheduler in virtual time. It runs one-off tasks only, and ignores shutdown. */
  public ScheduledExecutorService scheduler() {
    return driver.time().scheduler();
  }

  /** Returns the virtual clock. */
  public Deadline.Ticker ticker() {
    return driver.time().ticker();
  }

  @Override
  public void interceptBeforeEachMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    run(invocation);
  }

  @Override
  public void interceptTestMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    run(invocation);
  }

  @Override
  public void interceptTestTemplateMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    run(invocation);
  }

  @Override
  public void interceptDynamicTest(
      Invocation<@Nullable Void> invocation,
      DynamicTestInvocationContext test,
      ExtensionContext context)
      throws Throwable {
    run(invocation);
  }

  @Override
  public void interceptAfterEachMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    run(invocation);
  }

  @Override
  public void afterEach(ExtensionContext context) throws InterruptedException {
    finished = true;
    if (context.getExecutionException().isPresent()) {
      System.out.print("Waterfall of " + context.getDisplayName() + ":\n" + waterfall.render());
    }
    transport.shutDown();
    driver.stop();
  }

  private void run(Invocation<@Nullable Void> invocation) throws Throwable {
    requireUnfinished();
    driver.run(invocation::proceed);
  }

  private Node add(String name, @Nullable DeadlineBudgets budgets) {
    requireUnfinished();
    if (!names.add(name)) {
      throw new IllegalArgumentException("the chain has a service \"" + name + "\" already");
    }
    return new Node(name, budgets, transport, new FaultInjector(driver));
  }

  private void requireUnfinished() {
    if (finished) {
      throw new IllegalStateException(
          "a chain serves one test: keep it in an instance field, with a new instance for each");
    }
  }
}
