package io.deadlinebudget.load.cost;

import java.io.IOException;
import java.util.concurrent.ExecutionException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** One call of a {@link Backlog}, under the deadline interceptors and the retry wrapper. */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class ScaleBenchmark {
  @Param({"1", "10"})
  public int scale;

  private Traffic traffic;

  @Setup
  public void open() throws IOException {
    traffic = new Backlog(Stack.DEADLINES_AND_RETRIES, scale);
  }

  @TearDown
  public void close() {
    traffic.close();
  }

  @Benchmark
  public Integer call() throws ExecutionException, InterruptedException {
    return traffic.call();
  }
}
