package io.deadlinebudget.spring.jdbc;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.deadlinebudget.Budget;
import io.deadlinebudget.DeadlineBudgets;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.event.Hop;
import io.deadlinebudget.jdbc.BudgetDataSource;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.spring.DeadlineBudgetAutoConfiguration;
import io.deadlinebudget.spring.DisabledAutoConfiguration;
import io.deadlinebudget.spring.internal.PropertyWarnings;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

class DataSourcesTest {
  private final List<String> scopes = new CopyOnWriteArrayList<>();
  private final BudgetListener listener =
      new BudgetListener() {
        @Override
        public void onHopStart(Hop hop) {
          if (hop.kind() == Hop.Kind.SCOPE) {
            scopes.add(hop.method());
          }
        }
      };
  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(
                  DataSourceAutoConfiguration.class,
                  DeadlineBudgetAutoConfiguration.class,
                  DisabledAutoConfiguration.class,
                  BudgetJdbcAutoConfiguration.class))
          .withBean(BudgetListener.class, () -> listener);
  private final ApplicationContextRunner enabled =
      runner.withPropertyValues("deadline-budget.jdbc.enabled=true");

  @Test
  void thePoolIsLeftAloneUntilAskedAndSettingsForItAreReported() {
    runner
        .withPropertyValues("deadline-budget.jdbc.cap=1s")
        .run(
            context -> {
              assertThat(context.getBean(DataSource.class))
                  .isExactlyInstanceOf(HikariDataSource.class);
              assertThat(context.getBean(PropertyWarnings.class).all())
                  .singleElement()
                  .asString()
                  .contains("jdbc.enabled is not true");
            });
  }

  @Test
  void bootsPoolIsBoundedKeepsItsTypeAndSettingsAndIsClosed() {
    AtomicReference<HikariDataSource> pool = new AtomicReference<>();

    enabled
        .withPropertyValues(
            "spring.datasource.hikari.maximum-pool-size=3",
            "deadline-budget.jdbc.name-statements=5",
            "deadline-budget.jdbc.borrow-in-background=false")
        .run(
            context -> {
              pool.set(context.getBean(HikariDataSource.class));
              query(context);
              assertThat(scopes)
                  .containsExactly("jdbc/pool-wait", "jdbc/query", "jdbc/select:dual");
              assertThat(pool.get().getMaximumPoolSize()).isEqualTo(3);
            });

    assertThat(pool.get().isClosed()).isTrue();
  }

  @Test
  void bootsLazyProxyStaysAboveTheWrapper() {
    enabled
        .withPropertyValues("spring.datasource.connection-fetch=lazy")
        .run(
            context -> {
              assertThat(context.getBean(DataSource.class))
                  .isExactlyInstanceOf(LazyConnectionDataSourceProxy.class);
              query(context);
              assertThat(scopes)
                  .endsWith("jdbc/pool-wait", "jdbc/query")
                  .containsOnlyOnce("jdbc/query");
            });
  }

  @Test
  void aPoolThatIsNoBeanIsWrappedBeneathItsProxy() {
    enabled
        .withBean(DataSource.class, () -> new TransactionAwareDataSourceProxy(h2()))
        .run(
            context -> {
              assertThat(context.getBean(DataSource.class))
                  .isExactlyInstanceOf(TransactionAwareDataSourceProxy.class);
              query(context);
              assertThat(scopes).containsExactly("jdbc/pool-wait", "jdbc/query");
            });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRoutersStatementsAreBoundedOnce(boolean targetIsBean) {
    enabled
        .withInitializer(
            context -> {
              var beans = (GenericApplicationContext) context;
              beans.registerBean("target", DataSource.class, DataSourcesTest::h2);
              beans.registerBean(
                  "dataSource",
                  DataSource.class,
                  () -> {
                    Router router = new Router();
                    router.setTargetDataSources(
                        Map.of("only", targetIsBean ? beans.getBean("target") : h2()));
                    return router;
                  });
            })
        .run(DataSourcesTest::query);

    assertThat(scopes).containsExactly("jdbc/pool-wait", "jdbc/query");
  }

  @Test
  void aWrapperOfTheApplicationsIsNotWrappedAgainAndIsReported() {
    enabled
        .withBean("dataSource", DataSource.class, () -> BudgetDataSource.wrap(h2()))
        .run(
            context -> {
              query(context);
              assertThat(scopes).containsExactly("jdbc/pool-wait", "jdbc/query");
              assertThat(context.getBean(PropertyWarnings.class).all())
                  .singleElement()
                  .asString()
                  .contains("dataSource is wrapped by hand");
            });
  }

  @Test
  void switchingTheLibraryOffTakesTheApplicationsOwnWrapperOff() {
    DataSource pool = h2();

    enabled
        .withPropertyValues("deadline-budget.enabled=false")
        .withBean(
            DataSource.class,
            () -> BudgetDataSource.wrap(pool, HopPolicy.defaults().withDefaultTimeout(ofMillis(1))))
        .run(context -> assertThat(context.getBean(DataSource.class)).isSameAs(pool));
  }

  public static class Router extends AbstractRoutingDataSource {
    @Override
    protected Object determineCurrentLookupKey() {
      return "only";
    }
  }

  private static DataSource h2() {
    return new DriverManagerDataSource("jdbc:h2:mem:");
  }

  private static void query(ApplicationContext context) {
    JdbcTemplate jdbc = new JdbcTemplate(context.getBean("dataSource", DataSource.class));
    try (Budget.Scope scope = context.getBean(DeadlineBudgets.class).open("job", ofSeconds(60))) {
      assertThat(jdbc.queryForObject("select 7 from dual", Integer.class)).isEqualTo(7);
    }
  }
}
