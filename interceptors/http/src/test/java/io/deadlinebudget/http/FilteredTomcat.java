package io.deadlinebudget.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.Gauge;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.fixture.Rig;
import io.deadlinebudget.policy.BudgetPolicy;
import io.grpc.Context;
import io.grpc.servlet.jakarta.GrpcServlet;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterRegistration;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRegistration;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;
import org.apache.coyote.http2.Http2Protocol;
import org.apache.tomcat.util.descriptor.web.ErrorPage;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A real Tomcat whose budgets follow virtual time. Each test sets the policy and the handler. */
abstract class FilteredTomcat {
  static final String CAPPED =
      "{'entries': {'*': {'cap': '300ms'}}, 'admission': {'*': {'concurrency': 1, 'queueBound': 0}}}";

  interface Handler {
    void handle(HttpServletRequest request, HttpServletResponse response) throws Exception;
  }

  private static final Logger TOMCAT_LOG = Logger.getLogger("org.apache");
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static Tomcat tomcat;
  private static volatile FilteredTomcat test;

  @RegisterExtension final Rig rig = new Rig();

  volatile Handler handler = (request, response) -> response.getWriter().print("fine");
  volatile Filter filter;
  DeadlineBudgets budgets;

  private final Semaphore dispatches = new Semaphore(0);
  private final List<String> leftOnThreads = new CopyOnWriteArrayList<>();

  @BeforeAll
  static void startTomcat(@TempDir java.nio.file.Path base) throws LifecycleException {
    TOMCAT_LOG.setUseParentHandlers(false);
    tomcat = new Tomcat();
    tomcat.setBaseDir(base.toString());
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    tomcat.getConnector().addUpgradeProtocol(new Http2Protocol());
    org.apache.catalina.Context app = tomcat.addContext("", null);
    ErrorPage errorPage = new ErrorPage();
    errorPage.setLocation("/error");
    app.addErrorPage(errorPage);
    app.addServletContainerInitializer(
        (classes, context) -> {
          ServletRegistration.Dynamic servlet = context.addServlet("app", new App());
          servlet.setAsyncSupported(true);
          servlet.addMapping("/", "/files/*");
          context.addServlet("grpc", new GrpcServlet()).addMapping("/shop.Store/*");
          FilterRegistration.Dynamic filter = context.addFilter("budget", watchingTheThread());
          filter.setAsyncSupported(true);
          filter.addMappingForUrlPatterns(EnumSet.allOf(DispatcherType.class), true, "/*");
        },
        null);
    tomcat.start();
  }

  @AfterAll
  static void stopTomcat() throws LifecycleException {
    tomcat.stop();
    tomcat.destroy();
    System.clearProperty("catalina.home"); // The next Tomcat would make the folder again.
  }

  @AfterEach
  void everyRequestEndsOnceAndLeavesNothingBehind() throws InterruptedException {
    int begun =
        (int) rig.heard.started.stream().filter(hop -> hop.kind() == Hop.Kind.ENTRY).count();
    assertThat(rig.heard.awaitEnded(Hop.Kind.ENTRY, begun)).hasSize(begun);
    assertThat(rig.heard.level(Gauge.Kind.ADMISSION_RUNNING)).isZero();
    assertThat(leftOnThreads).isEmpty();
  }

  void policy(String json) {
    budgets =
        rig.virtualBudgets("edge").policy(BudgetPolicy.parse(json.replace('\'', '"'))).build();
    filter = new BudgetFilter(budgets);
    test = this;
  }

  static int port() {
    return tomcat.getConnector().getLocalPort();
  }

  static HttpRequest.Builder request(String path, String... headers) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port() + path))
            .timeout(Duration.ofSeconds(20));
    return headers.length == 0 ? request : request.headers(headers);
  }

  static CompletableFuture<HttpResponse<String>> send(HttpRequest.Builder request) {
    return CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  static HttpResponse<String> get(String path, String... headers) {
    return send(request(path, headers)).join();
  }

  /** Waits until the container has its thread back from one more dispatch. */
  void awaitDispatch() throws InterruptedException {
    assertThat(dispatches.tryAcquire(20, TimeUnit.SECONDS)).isTrue();
  }

  void forgetDispatches() {
    dispatches.drainPermits();
  }

  /** Waits for the end of the request with this number, from 1. */
  Recorder.Ended ended(int number) throws InterruptedException {
    return rig.heard.awaitEnded(Hop.Kind.ENTRY, number).get(number - 1);
  }

  Hop lastHop() {
    return rig.heard.started.get(rig.heard.started.size() - 1);
  }

  private static Filter watchingTheThread() {
    return (request, response, chain) -> {
      FilteredTomcat current = test;
      Context before = Context.current();
      try {
        current.filter.doFilter(request, response, chain);
      } finally {
        if (!Context.current().equals(before) || Thread.currentThread().isInterrupted()) {
          current.leftOnThreads.add(Thread.currentThread().getName());
        }
        current.dispatches.release();
      }
    };
  }

  private static final class App extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response)
        throws IOException, ServletException {
      if (request.getDispatcherType() == DispatcherType.ERROR) {
        response.getWriter().print("error page");
        return;
      }
      try {
        test.handler.handle(request, response);
      } catch (IOException | RuntimeException thrown) {
        throw thrown;
      } catch (Exception thrown) {
        throw new ServletException(thrown);
      }
    }
  }
}
