package io.deadlinebudget.spring.routes;

import io.deadlinebudget.http.DeadlineHeader;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How HTTP requests get their budgets.
 *
 * @param enabled Whether the requests of Spring MVC or WebFlux get budgets.
 * @param deadlineHeaders Headers from which a caller's deadline is read. The shortest counts.
 */
@ConfigurationProperties("deadline-budget.http.server")
record HttpServerProperties(
    @DefaultValue("false") boolean enabled,
    @DefaultValue("grpc-timeout") List<DeadlineHeader> deadlineHeaders) {}
