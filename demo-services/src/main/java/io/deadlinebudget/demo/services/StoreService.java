package io.deadlinebudget.demo.services;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.deadlinebudget.demo.shop.CachedOrder;
import io.deadlinebudget.demo.shop.Order;
import io.deadlinebudget.demo.shop.OrderRequest;
import io.deadlinebudget.demo.shop.Payment;
import io.deadlinebudget.demo.shop.StoreGrpc;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.logging.Level;
import java.util.logging.Logger;
import javax.sql.DataSource;

/** A cache in front of a database. It is plain JDBC: the data source keeps the budget. */
public final class StoreService extends StoreGrpc.StoreImplBase {
  private static final Logger logger = Logger.getLogger(StoreService.class.getName());

  private final DataSource database;
  private final Cache<String, Order> cache =
      Caffeine.newBuilder().maximumSize(10_000).expireAfterWrite(Duration.ofMinutes(1)).build();

  /** Serves the tables that {@link Database} creates. */
  public StoreService(DataSource database) {
    this.database = database;
  }

  @Override
  public void getCached(OrderRequest request, StreamObserver<CachedOrder> response) {
    CachedOrder.Builder answer = CachedOrder.newBuilder();
    Order order = cache.getIfPresent(request.getId());
    response.onNext((order == null ? answer : answer.setOrder(order)).build());
    response.onCompleted();
  }

  @Override
  public void query(OrderRequest request, StreamObserver<Order> response) {
    answer(
        "SELECT item, quantity FROM demo_orders WHERE id = ?",
        request.getId(),
        response,
        row -> {
          Order order =
              Order.newBuilder()
                  .setId(request.getId())
                  .setItem(row.getString("item"))
                  .setQuantity(row.getInt("quantity"))
                  .build();
          cache.put(order.getId(), order);
          return order;
        });
  }

  @Override
  public void getPayment(OrderRequest request, StreamObserver<Payment> response) {
    answer(
        "SELECT status FROM demo_payments WHERE order_id = ?",
        request.getId(),
        response,
        row -> Payment.newBuilder().setStatus(row.getString("status")).build());
  }

  private <T> void answer(String sql, String id, StreamObserver<T> response, RowReader<T> reader) {
    T found;
    try (Connection connection = database.getConnection();
        PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setString(1, id);
      try (ResultSet row = statement.executeQuery()) {
        found = row.next() ? reader.read(row) : null;
      }
    } catch (SQLException e) {
      response.onError(forCaller(e));
      return;
    }
    if (found == null) {
      response.onError(Status.NOT_FOUND.withDescription("no such order").asRuntimeException());
    } else {
      response.onNext(found);
      response.onCompleted();
    }
  }

  /** A query that the budget ended has a status among its causes. Other failures have none. */
  private static Exception forCaller(SQLException e) {
    if (Status.fromThrowable(e).getCode() != Status.Code.UNKNOWN) {
      return e;
    }
    logger.log(Level.WARNING, "The database failed", e);
    return Status.UNAVAILABLE.withDescription("the database failed").asRuntimeException();
  }

  private interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }
}
