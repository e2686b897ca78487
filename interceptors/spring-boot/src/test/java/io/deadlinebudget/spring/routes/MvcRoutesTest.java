package io.deadlinebudget.spring.routes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import io.deadlinebudget.fixture.Handlers;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.http.converter.autoconfigure.HttpMessageConvertersAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcObservationAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.web.HttpRequestHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerRequest;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.handler.SimpleUrlHandlerMapping;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

class MvcRoutesTest extends RoutesContract {

  @RestController
  @ImportAutoConfiguration({
    TomcatServletWebServerAutoConfiguration.class,
    DispatcherServletAutoConfiguration.class,
    WebMvcAutoConfiguration.class,
    WebMvcObservationAutoConfiguration.class,
    ErrorMvcAutoConfiguration.class,
    HttpMessageConvertersAutoConfiguration.class
  })
  static class Mvc {
    final CountDownLatch returned = new CountDownLatch(1);
    final CountDownLatch blocked = new CountDownLatch(1);
    final CountDownLatch unblocked = new CountDownLatch(1);

    @Bean
    RouterFunction<ServerResponse> functional() {
      return RouterFunctions.route()
          .path("/functional", in -> in.GET("/nested/{id}", request -> ServerResponse.ok().build()))
          .POST(
              "/by-body",
              request -> !bodyOf(request).isEmpty(),
              request -> ServerResponse.ok().body(bodyOf(request)))
          .build();
    }

    private static String bodyOf(ServerRequest request) {
      HttpServletRequest servlet = request.servletRequest();
      try {
        if (servlet.getAttribute("body") == null) {
          servlet.setAttribute("body", new String(servlet.getInputStream().readAllBytes(), UTF_8));
        }
        return (String) servlet.getAttribute("body");
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Bean
    SimpleUrlHandlerMapping pages() {
      HttpRequestHandler page = (request, response) -> {};
      return new SimpleUrlHandlerMapping(Map.of("/pages/**", page, "/pages/old/*", page), 1);
    }

    @Bean
    Filter countingReturns() {
      return (request, response, chain) -> {
        chain.doFilter(request, response);
        if (((HttpServletRequest) request).getRequestURI().equals("/list-or-events")) {
          returned.countDown();
        }
      };
    }

    @GetMapping("/blocked")
    String blocked() {
      blocked.countDown();
      Handlers.await(unblocked);
      return "late";
    }

    @GetMapping("/callable")
    Callable<String> callable() {
      return () -> Budget.current().toString();
    }

    @PostMapping("/upload")
    String upload(InputStream body) {
      return Budget.current().toString();
    }

    @GetMapping("/download")
    StreamingResponseBody download() {
      return out -> out.write(Budget.current().remaining().isEmpty() ? 'y' : 'n');
    }
  }

  MvcRoutesTest() {
    super(WebApplicationType.SERVLET, Mvc.class);
  }

  @Override
  void awaitTheHandlersReturn() {
    Handlers.await(application.getBean(Mvc.class).returned);
  }

  @Test
  void aBlockedControllerIsAnsweredForAtTheDeadline() throws Exception {
    Mvc mvc = application.getBean(Mvc.class);
    CompletableFuture<HttpResponse<String>> answer = send("GET", "/blocked");
    Handlers.await(mvc.blocked);
    edge.time.advance(Duration.ofMillis(300));
    assertThat(answer.join().body()).contains("504", "method=GET /blocked limit=cap");
    mvc.unblocked.countDown();
    awaitASpanThatBlames("GET /blocked");
  }

  @Test
  void aTimeoutThatAControllerThrowsToACatchAllIsA504() {
    assertThat(get("/timeout/for-a-catch-all").body()).contains("504", "method=query");
  }

  @Test
  void aHandlerThatIsMappedByUrlHasItsMostSpecificPattern() throws Exception {
    assertThat(get("/pages/old/7").statusCode()).isEqualTo(200);
    assertThat(ended().hop().label()).isEqualTo("GET /pages/old/*");
  }

  @Test
  void aCallableRunsWithinTheBudget() {
    assertThat(get("/callable").body()).isEqualTo("Budget[PT0.3S]");
  }

  @Test
  void aDownloadOrAnUploadHasNoDeadlineFromTheCapForAllRoutes() {
    assertThat(send("POST", "/upload").join().body()).isEqualTo("Budget[no deadline]");
    assertThat(get("/download").body()).isEqualTo("y");
    assertThat(heard.started.get(1).streaming()).isTrue();
  }
}
