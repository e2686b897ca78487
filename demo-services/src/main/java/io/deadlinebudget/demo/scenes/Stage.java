package io.deadlinebudget.demo.scenes;

import io.deadlinebudget.demo.faults.Faults;
import io.deadlinebudget.demo.host.LocalChain;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.deadlinebudget.testing.waterfall.Waterfall;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;

/** A warm chain of its own for one scene, so that no scene spends another's retry budget. */
final class Stage implements AutoCloseable {
  private static final Duration HANG = Duration.ofSeconds(1);
  private static final Duration SETTLING = Duration.ofSeconds(2);
  private static final int CACHED_ORDERS = 3;
  private static final String CACHED = "1";
  private static final String NOT_CACHED = "500";

  private final Scene scene;
  private final Faults faults = new Faults(HANG);
  private final Waterfall waterfall = new Waterfall();
  private final LocalChain chain;

  Stage(Scene scene, Stack stack) throws IOException, SQLException {
    this.scene = scene;
    this.chain = new LocalChain(stack, faults, waterfall);
    try {
      chain.warmUp(CACHED_ORDERS);
    } catch (RuntimeException e) {
      chain.close();
      throw e;
    }
    settle();
    faults.inject(scene.fault());
  }

  /** Makes the scene's request, and leaves only its hops in the waterfall. */
  Reply request() {
    waterfall.clear();
    Reply reply =
        Reply.call(
            scene == Scene.RETRY_STORM ? chain.retryingGateway() : chain.gateway(),
            scene == Scene.HUNG_DATABASE ? NOT_CACHED : CACHED,
            scene.deadline());
    settle();
    return reply;
  }

  /** Returns the calls of {@code Query} that have reached the store since the fault began. */
  long queries() {
    return faults.calls(StoreGrpc.getQueryMethod());
  }

  LocalChain chain() {
    return chain;
  }

  Faults faults() {
    return faults;
  }

  Waterfall waterfall() {
    return waterfall;
  }

  @Override
  public void close() {
    chain.close();
  }

  /** A hop that is still open after this is drawn as open. */
  private void settle() {
    try {
      waterfall.awaitEnded(SETTLING);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
