package io.deadlinebudget.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.fixture.Caller;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Logger;
import org.apache.catalina.startup.Tomcat;
import org.apache.coyote.http2.Http2Protocol;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** In HTTP/2, calls share a connection, so a cut must reset its own stream and no more. */
@Timeout(30)
class ClientHttp2Test {
  private static final Logger TOMCAT_LOG = Logger.getLogger("org.apache");

  @RegisterExtension final Caller caller = new Caller();
  private final CountDownLatch reset = new CountDownLatch(1);

  @Test
  void aCutResetsItsOwnStreamAndLeavesAnotherWhole(@TempDir Path base) throws Exception {
    TOMCAT_LOG.setUseParentHandlers(false);
    Tomcat tomcat = new Tomcat();
    tomcat.setBaseDir(base.toString());
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    tomcat.getConnector().addUpgradeProtocol(new Http2Protocol());
    Tomcat.addServlet(tomcat.addContext("", null), "drip", new Drip()).addMapping("/");
    tomcat.start();
    try {
      URI root = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort());
      Fetch.STRING.text(root.resolve("/upgrade"));
      HttpResponse<InputStream> other =
          Fetch.JDK.send(Fetch.get(root.resolve("/other")), BodyHandlers.ofInputStream());
      InputStream dripping = caller.call(() -> Fetch.INPUT_STREAM.open(root.resolve("/drip")));
      caller.spendAll();

      assertThat(other.version()).isEqualTo(HttpClient.Version.HTTP_2);
      assertThatThrownBy(dripping::readAllBytes).isInstanceOf(HttpTimeoutException.class);
      assertThat(new String(other.body().readAllBytes(), UTF_8)).endsWith("done");
    } finally {
      reset.countDown();
      tomcat.stop();
      tomcat.destroy();
      System.clearProperty("catalina.home"); // The next Tomcat would make the folder again.
    }
  }

  /** Drips until one of its streams is reset, and then finishes the others. */
  @SuppressWarnings("serial")
  private final class Drip extends HttpServlet {
    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) {
      try {
        while (reset.getCount() > 0 && !request.getRequestURI().equals("/upgrade")) {
          response.getOutputStream().print("x");
          response.flushBuffer();
          LockSupport.parkNanos(MILLISECONDS.toNanos(5));
        }
        response.getOutputStream().print("done");
      } catch (IOException gone) {
        reset.countDown();
      }
    }
  }
}
