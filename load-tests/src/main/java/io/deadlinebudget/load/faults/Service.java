package io.deadlinebudget.load.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.net.URLConnection;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One of the demo's services, in a process of its own. */
record Service(Process process, String address, URI metricsPage) {
  private static final Pattern READY = Pattern.compile(" ready grpc=(\\S+).* metrics=(\\S+)");
  private static final int SCRAPE_TIMEOUT_MILLIS = 10_000;

  /** Waits for the line in which a service that has just been started gives its addresses. */
  static Service whenReady(Process process) throws IOException {
    String line = process.inputReader(UTF_8).readLine();
    Matcher ready = READY.matcher(String.valueOf(line));
    if (!ready.find()) {
      throw new IOException("expected a service to say that it is ready, but got: " + line);
    }
    return new Service(process, ready.group(1), URI.create(ready.group(2)));
  }

  String port() {
    return address.substring(address.lastIndexOf(':') + 1);
  }

  Metrics metrics() throws IOException {
    URLConnection connection = metricsPage.toURL().openConnection(Proxy.NO_PROXY);
    connection.setReadTimeout(SCRAPE_TIMEOUT_MILLIS);
    try (InputStream page = connection.getInputStream()) {
      return Metrics.parse(new String(page.readAllBytes(), UTF_8));
    }
  }

  void kill() {
    process.destroyForcibly().onExit().join();
  }

  /** Stops the process, whose connections stay open. */
  void freeze() throws IOException, InterruptedException {
    String command = "kill -STOP " + process.pid();
    if (new ProcessBuilder("sh", "-c", command).inheritIO().start().waitFor() != 0) {
      throw new IOException(command + " failed");
    }
  }
}
