package io.deadlinebudget.spring;

import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.policy.BudgetPolicy.Warning;
import io.deadlinebudget.spring.BudgetProperties.NameCheck;
import io.deadlinebudget.spring.internal.Property;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import io.grpc.Server;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.grpc.server.lifecycle.GrpcServerStartedEvent;

/**
 * Checks the inbound names against the methods of Boot's servers, once all of those have started.
 * Its events come on the thread that starts the application.
 */
final class ServedNames implements ApplicationListener<ApplicationEvent> {
  private static final Property AT = Property.ROOT.child("check-names");

  private final ApplicationContext context;

  /** Asked for late, since an event may make this listener while the budgets are being made. */
  private final ObjectProvider<DeadlineBudgets> budgets;

  private final NameCheck check;
  private final PropertyWarnings warnings;
  private final List<Server> servers = new CopyOnWriteArrayList<>();

  ServedNames(
      ApplicationContext context,
      ObjectProvider<DeadlineBudgets> budgets,
      NameCheck check,
      PropertyWarnings warnings) {
    this.context = context;
    this.budgets = budgets;
    this.check = check;
    this.warnings = warnings;
  }

  @Override
  public void onApplicationEvent(ApplicationEvent event) {
    if (event instanceof GrpcServerStartedEvent started) {
      servers.add(started.getServer());
    } else if (event instanceof ContextRefreshedEvent refreshed
        && refreshed.getApplicationContext().equals(context)
        && check != NameCheck.OFF) {
      checkNames();
    }
  }

  private void checkNames() {
    if (servers.isEmpty()) {
      if (check == NameCheck.FAIL) {
        warnings.add(AT, "Boot has started no gRPC server");
      }
      return;
    }
    // The budgets log what they find.
    List<Warning> inbound =
        budgets.getObject().checkNames(servers.toArray(Server[]::new)).stream()
            .filter(
                found ->
                    found.path().startsWith("$.inbound.")
                        || found.path().startsWith("$.admission."))
            .toList();
    if (check == NameCheck.FAIL && !inbound.isEmpty()) {
      throw AT.refuse("fail", "these settings do nothing: " + inbound);
    }
  }
}
