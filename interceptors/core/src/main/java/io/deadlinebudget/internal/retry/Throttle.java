package io.deadlinebudget.internal.retry;

import io.deadlinebudget.config.ServiceConfig;
import java.util.concurrent.atomic.AtomicLong;

/** The service config's {@code retryThrottling}, in thousandths as in gRFC A6. Lock-free. */
public final class Throttle {
  private static final int ONE = 1000;

  private final long most;
  private final long perSuccess;
  private final AtomicLong tokens;

  public Throttle(ServiceConfig.Throttling settings) {
    most = thousandths(settings.maxTokens());
    perSuccess = thousandths(settings.tokenRatio());
    tokens = new AtomicLong(most);
  }

  public void onSuccess() {
    if (tokens.get() < most) {
      tokens.updateAndGet(held -> Math.min(most, held + perSuccess));
    }
  }

  /** Counts a failure, and returns whether attempts may still go out. */
  public boolean onFailure() {
    return tokens.updateAndGet(held -> Math.max(0, held - ONE)) > most / 2;
  }

  public boolean isOpen() {
    return tokens.get() > most / 2;
  }

  /** Drops later decimals. The nudge keeps a value such as 1.001 from falling a step short. */
  private static long thousandths(double value) {
    return (int) (value * ONE + 1e-6);
  }
}
