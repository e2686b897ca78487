package io.deadlinebudget.spring.routes;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.deadlinebudget.Budget;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.spring.internal.BudgetsCustomizer;
import io.deadlinebudget.virtualtime.VirtualTime;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A controller that MVC and WebFlux can both serve, with budgets in virtual time. */
@RestController
class Edge {
  final VirtualTime time = new VirtualTime();
  final Recorder heard = new Recorder();

  /** The answers that requests wait for. */
  final BlockingQueue<CompletableFuture<String>> awaited = new LinkedBlockingQueue<>();

  /** The method that the verdict names, for each observation that stopped with one. */
  final BlockingQueue<String> blamedInSpans = new LinkedBlockingQueue<>();

  @Bean
  BudgetsCustomizer virtualTime() {
    return builder -> builder.addListener(heard).ticker(time.ticker()).scheduler(time.scheduler());
  }

  @Bean
  ObservationHandler<Observation.Context> spans() {
    return new ObservationHandler<>() {
      @Override
      public boolean supportsContext(Observation.Context context) {
        return true;
      }

      @Override
      public void onStop(Observation.Context context) {
        KeyValue method = context.getHighCardinalityKeyValue("budget.verdict.method");
        if (method != null) {
          blamedInSpans.add(method.getValue());
        }
      }
    };
  }

  @GetMapping({"/orders/{id}", "/card", "/export"})
  String budget() {
    return Budget.current().toString();
  }

  @GetMapping({"/slow", "/watched", "/one-at-a-time"})
  Mono<String> slow() {
    CompletableFuture<String> answer = new CompletableFuture<>();
    awaited.add(answer);
    return Mono.fromFuture(answer);
  }

  @GetMapping(path = "/events", produces = "text/event-stream")
  Flux<String> events() {
    return slow().flux();
  }

  @GetMapping("/list-or-events")
  Flux<Integer> listOrEvents() {
    CompletableFuture<String> answer = new CompletableFuture<>();
    return Mono.fromFuture(answer)
        .map(String::length)
        .flux()
        .doOnSubscribe(unused -> awaited.add(answer));
  }

  @GetMapping(path = "/numbers", produces = "text/event-stream")
  Flux<Integer> numbers() {
    return listOrEvents();
  }

  @GetMapping("/nothing")
  void nothing() {}

  @GetMapping("/later/{wrapped}")
  Mono<String> later(@PathVariable String wrapped) {
    return Mono.fromCallable(() -> timeout(wrapped));
  }

  @GetMapping("/recovered")
  ResponseEntity<String> recovered() {
    assertThatThrownBy(() -> timeout("for-a-catch-all")).hasMessageContaining("query");
    return ResponseEntity.internalServerError().body("out of stock");
  }

  @GetMapping("/timeout/{wrapped}")
  String timeout(@PathVariable String wrapped) {
    try {
      Budget.current().require("query", Duration.ofSeconds(5));
      return "in time";
    } catch (RuntimeException timeout) {
      throw switch (wrapped) {
        case "for-the-error-page" -> new IllegalStateException(timeout);
        case "for-a-catch-all" -> new UnsupportedOperationException(timeout);
        case "as-a-500" ->
            new ResponseStatusException(HttpStatus.INTERNAL_SERVER_ERROR, "", timeout);
        case "as-a-502" -> new ResponseStatusException(HttpStatus.BAD_GATEWAY, "", timeout);
        case "for-a-fallback" -> new SecurityException(timeout);
        case "in-a-bug-for-a-catch-all" -> new UnsupportedOperationException("a bug");
        default -> new IllegalStateException("a bug");
      };
    }
  }

  @ExceptionHandler
  ResponseEntity<String> catchAll(UnsupportedOperationException thrown) {
    return ResponseEntity.internalServerError().body("sorry: " + thrown);
  }

  @ExceptionHandler
  String fallback(SecurityException thrown) {
    return "cached";
  }
}
