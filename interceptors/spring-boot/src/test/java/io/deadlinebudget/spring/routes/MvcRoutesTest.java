package io.deadlinebudget.spring.routes;

import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.Budget;
import java.io.InputStream;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.http.converter.autoconfigure.HttpMessageConvertersAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

class MvcRoutesTest extends RoutesContract {

  @RestController
  @ImportAutoConfiguration({
    TomcatServletWebServerAutoConfiguration.class,
    DispatcherServletAutoConfiguration.class,
    WebMvcAutoConfiguration.class,
    ErrorMvcAutoConfiguration.class,
    HttpMessageConvertersAutoConfiguration.class
  })
  static class Mvc {
    @Bean
    RouterFunction<ServerResponse> functional() {
      return RouterFunctions.route()
          .path("/functional", in -> in.GET("/nested/{id}", request -> ServerResponse.ok().build()))
          .build();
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
