package io.deadlinebudget.load.cost;

import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * Counts, with Flight Recorder, how often a thread waits for a lock that the library takes, while
 * eight threads call through one channel and one server.
 */
final class LockWaits {
  private static final int THREADS = 8;
  private static final int CALLS_EACH = 50_000;

  private LockWaits() {}

  static long count(Stack stack) throws IOException, InterruptedException, ExecutionException {
    Path file = Files.createTempFile("lock-waits", ".jfr");
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try (Link link = Link.inProcess(stack, 1, 1, Link.ECHO);
        Recording recording = new Recording()) {
      Callable<Integer> calls =
          () -> {
            for (int i = 0; i < CALLS_EACH; i++) {
              ClientCalls.blockingUnaryCall(link.newCall(0), i);
            }
            return CALLS_EACH;
          };
      // Classes load and the retry budget fills up, both under locks, before the recording starts.
      threads.submit(calls).get();
      recording.enable("jdk.JavaMonitorEnter").withThreshold(Duration.ZERO).withStackTrace();
      recording.enable("jdk.ThreadPark").withThreshold(Duration.ZERO).withStackTrace();
      recording.start();
      for (Future<Integer> done : threads.invokeAll(Collections.nCopies(THREADS, calls))) {
        done.get();
      }
      recording.stop();
      recording.dump(file);
      return RecordingFile.readAllEvents(file).stream().filter(LockWaits::inLibrary).count();
    } finally {
      threads.shutdown();
      Files.delete(file);
    }
  }

  /** The first frame outside the JDK is the code that asked for the lock. */
  private static boolean inLibrary(RecordedEvent wait) {
    return wait.getStackTrace() != null
        && wait.getStackTrace().getFrames().stream()
            .map(frame -> frame.getMethod().getType().getName())
            .filter(type -> !type.startsWith("java.") && !type.startsWith("jdk."))
            .limit(1)
            .anyMatch(
                type ->
                    type.startsWith("io.deadlinebudget.")
                        && !type.startsWith("io.deadlinebudget.load."));
  }
}
