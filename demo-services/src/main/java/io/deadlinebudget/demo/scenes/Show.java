package io.deadlinebudget.demo.scenes;

import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.host.Reply;
import io.deadlinebudget.demo.host.Stack;
import java.io.IOException;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;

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
      try (Stage stage = new Stage(scene, Stack.LIBRARY)) {
        switch (scene) {
          case DEAD_STORE, HUNG_DATABASE, RETRY_STORM, OVERLOAD -> besideStock(scene, stage);
          default -> draw(stage, stage.request());
        }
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
        default -> overload(library, stock, scene.deadline());
      }
    }
  }

  private void deadStore(Stage library, Stage stock) {
    Reply ours = lastOfMany(library);
    Reply theirs = lastOfMany(stock);
    out.println("The last of " + DEAD_STORE_REQUESTS + " requests:");
    draw(library, ours);
    heading();
    compare("the last caller got", ours, theirs, Reply::headline);
    compare("Query calls, all requests", library, stock, Stage::queries);
  }

  private void hungDatabase(Stage library, Stage stock) {
    Reply ours = library.request();
    Reply theirs = stock.request();
    draw(library, ours);
    heading();
    compare("the caller got", ours, theirs, Reply::headline);
    compare("hop and limit named", ours, theirs, Show::blame);
    compare("the query ran for", library, stock, Show::queryTime);
  }

  private void retryStorm(Stage library, Stage stock) {
    Reply ours = library.request();
    Reply theirs = stock.request();
    draw(library, ours);
    heading();
    compare("the caller got", ours, theirs, Reply::headline);
    compare("Query calls at the store", library, stock, Stage::queries);
  }

  private void overload(Stage library, Stage stock, Duration deadline) {
    Flood ours = Flood.send(library.chain().store(), deadline);
    Flood theirs = Flood.send(stock.chain().store(), deadline);
    out.println("The calls go straight to the store.");
    heading();
    compare("answered in time", ours, theirs, Flood::answered);
    compare("of the second half", ours, theirs, flood -> flood.secondHalf().answered());
    compare("  median time to succeed", ours, theirs, flood -> flood.secondHalf().median(true));
    compare("  median time to fail", ours, theirs, flood -> flood.secondHalf().median(false));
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

  private void heading() {
    out.println();
    compare("", "with the library", "stock gRPC", title -> title);
  }

  private <T> void compare(String what, T library, T stock, Function<T, Object> figure) {
    out.printf("%-28s %-34s %s%n", what, figure.apply(library), figure.apply(stock));
  }
}
