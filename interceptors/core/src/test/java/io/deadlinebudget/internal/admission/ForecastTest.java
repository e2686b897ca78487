package io.deadlinebudget.internal.admission;

import static io.deadlinebudget.internal.admission.Workload.BASELINE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Collections;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ForecastTest {
  private static final long DEADLINE = 300_000_000;

  private record Call(long start, long end, int beside) {}

  @ParameterizedTest(name = "adaptive: {0}, load {1}")
  @CsvSource({
    "false, 0.8, 0, 0.001", "false, 2, 0.5, 0.1", "false, 4, 0.75, 0.1",
    "true, 0.8, 0, 0.001", "true, 2, 0.5, 0.05", "true, 4, 0.75, 0.05"
  })
  void theShareReportedIsTheShareBeyondCapacity(
      boolean adaptive, double load, double share, double tolerance) {
    Forecast forecast = adaptive ? new Forecast.OfAdaptiveLimit() : new Forecast.OfFixedLimit(8);
    Random random = new Random(1);
    Queue<Long> workersFreeAt = new PriorityQueue<>(Collections.nCopies(8, 0L));
    Queue<Call> running = new PriorityQueue<>(Comparator.comparingLong(Call::end));
    int warmUp = 1000;
    int calls = 20_000;
    int reported = 0;
    long now = 0;
    for (int i = -warmUp; i < calls; i++) {
      double rate = (i < 0 ? 0.5 : load) * BASELINE.capacity();
      now += (long) (-1e9 * Math.log(1 - random.nextDouble()) / rate);
      while (!running.isEmpty() && running.peek().end <= now) {
        Call call = running.remove();
        long serviceTime = call.end - call.start;
        forecast.ended("a/B", serviceTime, call.beside, serviceTime > DEADLINE);
      }
      reported += forecast.wouldShed("a/B", DEADLINE, running.size(), now) ? 1 : 0;
      long work = (long) (1e9 * BASELINE.kinds().get(0).draw(random));
      long end = Math.max(now, workersFreeAt.remove()) + work;
      workersFreeAt.add(end);
      running.add(new Call(now, end, running.size()));
    }
    assertThat(1.0 * reported / calls).isCloseTo(share, within(tolerance));
  }
}
