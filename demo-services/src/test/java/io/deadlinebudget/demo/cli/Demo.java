package io.deadlinebudget.demo.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the demo's commands in this process, each service on a thread and a free port. */
final class Demo implements AutoCloseable {
  private final List<Thread> services = new ArrayList<>();

  record Result(int exit, String out, String err) {}

  record Service(String readyLine) {
    String address(String name) {
      Matcher word = Pattern.compile(" " + name + "=(\\S+)").matcher(readyLine);
      assertThat(word.find()).as("%s in %s", name, readyLine).isTrue();
      return word.group(1);
    }

    String grpc() {
      return address("grpc");
    }
  }

  interface Step<T> {
    T run() throws Exception;
  }

  static Result run(String... args) {
    return run(new StringWriter(), args);
  }

  private static Result run(StringWriter out, String... args) {
    StringWriter err = new StringWriter();
    int exit =
        Main.commandLine()
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(args);
    return new Result(exit, out.toString(), err.toString());
  }

  /** The demo's caps are short and real, so on a busy machine a healthy call may run into one. */
  static <T> T eventually(Step<T> step, Predicate<T> good) throws Exception {
    T result = step.run();
    for (int tries = 1; tries < 20 && !good.test(result); tries++) {
      result = step.run();
    }
    return result;
  }

  Service start(String... args) {
    List<String> all = new ArrayList<>(List.of(args));
    all.add("--port=0");
    CompletableFuture<Service> ready = new CompletableFuture<>();
    StringWriter out =
        new StringWriter() {
          @Override
          public void flush() {
            ready.complete(new Service(toString()));
          }
        };
    Thread thread =
        new Thread(
            () ->
                ready.completeExceptionally(
                    new AssertionError(run(out, all.toArray(String[]::new)).toString())));
    services.add(thread);
    thread.start();
    return ready.join();
  }

  @Override
  public void close() {
    services.forEach(Thread::interrupt);
    try {
      for (Thread service : services) {
        service.join();
      }
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
