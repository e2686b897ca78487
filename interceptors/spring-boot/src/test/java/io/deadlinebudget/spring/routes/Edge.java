package io.deadlinebudget.spring.routes;

import io.deadlinebudget.Budget;
import io.deadlinebudget.fixture.Recorder;
import io.deadlinebudget.spring.internal.BudgetsCustomizer;
import io.deadlinebudget.virtualtime.VirtualTime;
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

  @Bean
  BudgetsCustomizer virtualTime() {
    return builder -> builder.addListener(heard).ticker(time.ticker()).scheduler(time.scheduler());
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
