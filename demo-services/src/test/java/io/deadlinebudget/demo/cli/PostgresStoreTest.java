package io.deadlinebudget.demo.cli;

import static io.deadlinebudget.demo.cli.Demo.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.deadlinebudget.demo.cli.Demo.Service;
import io.deadlinebudget.demo.host.Replicas;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.ManagedChannel;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;

class PostgresStoreTest {
  @Test
  void storesShareOnePostgresAndAHungQueryIsGoneFromIt() throws Exception {
    try (EmbeddedPostgres postgres = EmbeddedPostgres.start();
        Demo demo = new Demo()) {
      String url = "--jdbc-url=" + postgres.getJdbcUrl("postgres", "postgres");
      Service store = demo.start("store", url);
      Service hung = demo.start("store", url, "--fault", "hung-database");
      Service orders = demo.start("orders", "--store", store.grpc());
      Service gateway = demo.start("gateway", "--orders", orders.grpc());

      assertThat(
              eventually(
                  () -> Demo.run("call", "3", "--gateway", gateway.grpc(), "--deadline=10s").out(),
                  out -> out.contains("pending")))
          .contains("OK", "4 x kettle", "pending");
      assertThat(eventually(() -> failedQuery(hung), text -> text.contains("jdbc/query")))
          .contains("DEADLINE_EXCEEDED", "service=store method=jdbc/query limit=cap");
      assertThat(count(postgres, "demo_orders")).isEqualTo(1000);
      assertThat(count(postgres, "pg_stat_activity WHERE wait_event = 'PgSleep'")).isZero();
    }
  }

  private static String failedQuery(Service store) {
    ManagedChannel channel =
        Replicas.channel("store", List.of(Values.address(store.grpc()))).build();
    OrderRequest request = OrderRequest.newBuilder().setId("3").build();
    Throwable failure = catchThrowable(() -> StoreGrpc.newBlockingStub(channel).query(request));
    channel.shutdownNow();
    return String.valueOf(failure);
  }

  private static int count(EmbeddedPostgres postgres, String rows) throws SQLException {
    try (Connection connection = postgres.getPostgresDatabase().getConnection();
        Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery("SELECT COUNT(*) FROM " + rows)) {
      result.next();
      return result.getInt(1);
    }
  }
}
