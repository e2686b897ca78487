package io.deadlinebudget.demo.scenes;

import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import java.io.IOException;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.util.List;

/** Plays scenes and prints what they measured. */
public final class Show {
  private static final int WARM_UP_ORDERS = 150;
  private static final int DEAD_STORE_REQUESTS = 20;

  private final PrintWriter out;

  /** Prints to {@code out}. */
  public Show(PrintWriter out) {
    this.out = out;
  }

  /** Warms the JVM up, and plays each scene on a chain of its own. */
  public void play(List<Scene> scenes) throws IOException, SQLException {
    out.println("caller -> gateway -> orders -> store, on Netty over loopback. Warming up.");
    out.println("Rows: a service's handler, > a call that it makes, [a scope] within it.");
    out.println("Bars: # work, = waiting for an answer, . queue or backoff, ! work for nobody.");
    warmUp();
    int number = 0;
    for (Scene scene : scenes) {
      out.printf(
          "%n== %s. %s (deadline %s ms)%n%n", ++number, scene.title(), scene.deadline().toMillis());
      play(scene);
    }
  }

  private void play(Scene scene) throws IOException, SQLException {
    if (scene == Scene.LOST_CONNECTION || scene == Scene.SICK_REPLICA) {
      try (ReplicaScenes replicas = new ReplicaScenes(out, scene)) {
        if (scene == Scene.LOST_CONNECTION) {
          replicas.lostConnection();
        } else {
          replicas.sickReplica();
        }
      }
      return;
    }
    try (Stage stage = new Stage(scene, Stack.LIBRARY)) {
      switch (scene) {
        case DEAD_STORE, HUNG_DATABASE, RETRY_STORM, OVERLOAD, BATCH_FLOOD ->
            besideStock(scene, stage);
        case LIVE_CAP -> new LoadScenes(out, scene.deadline()).liveCap(stage);
        default -> draw(stage, stage.request());
      }
    }
  }

  /** Failing loads as many classes as succeeding does, so it is rehearsed too. */
  private static void warmUp() throws IOException, SQLException {
    try (Stage stage = new Stage(Scene.HUNG_DATABASE, Stack.LIBRARY)) {
      stage.faults().inject(StoreFault.NONE);
      stage.chain().warmUp(WARM_UP_ORDERS);
      for (StoreFault fault :
          List.of(
              StoreFault.HUNG_DATABASE, StoreFault.DEAD, StoreFault.SLOW_CACHE, StoreFault.FLAKY)) {
        stage.faults().inject(fault);
        stage.request();
      }
    }
  }

  private void besideStock(Scene scene, Stage library) throws IOException, SQLException {
    try (Stage stock = new Stage(scene, Stack.STOCK)) {
      switch (scene) {
        case DEAD_STORE -> deadStore(library, stock);
        case HUNG_DATABASE -> hungDatabase(library, stock);
        case RETRY_STORM -> retryStorm(library, stock);
        case OVERLOAD -> new LoadScenes(out, scene.deadline()).overload(library, stock);
        default -> new LoadScenes(out, scene.deadline()).batchFlood(library, stock);
      }
    }
  }

  private void deadStore(Stage library, Stage stock) {
    Reply ours = lastOfMany(library);
    Reply theirs = lastOfMany(stock);
    out.println("The last of " + DEAD_STORE_REQUESTS + " requests:");
    draw(library, ours);
    Comparison<Reply> replies = Comparison.withStock(out, ours, theirs);
    replies.row("the last caller got", Reply::headline);
    new Comparison<>(out, library, stock).row("Query calls, all requests", Stage::queries);
  }

  private void hungDatabase(Stage library, Stage stock) {
    Reply ours = library.request();
    Reply theirs = stock.request();
    draw(library, ours);
    Comparison<Reply> replies = Comparison.withStock(out, ours, theirs);
    replies.row("the caller got", Reply::headline);
    replies.row("hop and limit named", Show::blame);
    new Comparison<>(out, library, stock).row("the query ran for", Show::queryTime);
  }

  private void retryStorm(Stage library, Stage stock) {
    Reply ours = library.request();
    Reply theirs = stock.request();
    draw(library, ours);
    Comparison<Reply> replies = Comparison.withStock(out, ours, theirs);
    replies.row("the caller got", Reply::headline);
    new Comparison<>(out, library, stock).row("Query calls at the store", Stage::queries);
  }

  private static Reply lastOfMany(Stage stage) {
    for (int i = 1; i < DEAD_STORE_REQUESTS; i++) {
      stage.request();
    }
    return stage.request();
  }

  private static String blame(Reply reply) {
    return reply
        .verdict()
        .map(found -> found.service() + ", " + found.method() + ", " + found.limit().label())
        .orElse("none");
  }

  private static String queryTime(Stage stage) {
    return stage.faults().awaitStalledQuery().map(time -> time.toMillis() + " ms").orElse("-");
  }

  private void draw(Stage stage, Reply reply) {
    stage.waterfall().render().lines().forEach(out::println);
    out.printf("%ncaller: %s%n        %s%n", reply.headline(), reply.detail());
  }
}
