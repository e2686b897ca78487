package io.deadlinebudget.load.cost;

import io.deadlinebudget.load.contender.Resilience4j;
import io.github.resilience4j.retry.Retry;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** One in-process call that succeeds, from start to end on one thread. */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class CallBenchmark {
  @Param public Stack stack;

  private Link link;
  private Supplier<Integer> call;

  @Setup
  public void open() throws IOException {
    link = Link.inProcess(stack, 1, 1, Link.ECHO);
    Supplier<Integer> once = () -> ClientCalls.blockingUnaryCall(link.newCall(0), 1);
    call =
        stack == Stack.RESILIENCE4J
            ? Retry.decorateSupplier(Resilience4j.retry(Stack.POLICY), once)
            : once;
  }

  @TearDown
  public void close() {
    link.close();
  }

  @Benchmark
  public Integer call() {
    return call.get();
  }
}
