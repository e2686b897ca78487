package io.deadlinebudget.load.faults;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Starts the demo's services, and kills them when closed. Thread-safe: its monitor guards it. */
final class Fleet implements AutoCloseable {
  private static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

  /** Six JVMs share the machine, so none runs an optimizing compiler or collector threads. */
  private static final List<String> JVM_FLAGS =
      List.of("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  private final Path jar;
  private final boolean stock;
  private final List<Process> started = new ArrayList<>();
  private boolean closed;

  Fleet(Path jar, boolean stock) {
    this.jar = jar;
    this.stock = stock;
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  /** Starts a service on loopback, without waiting for it. */
  synchronized Process launch(String... arguments) throws IOException {
    if (closed) {
      throw new IOException("the run has been stopped");
    }
    List<String> command = new ArrayList<>(List.of(JAVA.toString()));
    command.addAll(JVM_FLAGS);
    command.addAll(List.of("-jar", jar.toString()));
    command.addAll(List.of(arguments));
    if (stock) {
      command.add("--stock");
    }
    Process process =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    started.add(process);
    return process;
  }

  @Override
  public synchronized void close() {
    closed = true;
    started.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
