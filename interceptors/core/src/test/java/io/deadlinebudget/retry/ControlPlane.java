package io.deadlinebudget.retry;

import com.google.protobuf.Any;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import io.grpc.stub.StreamObserver;
import io.grpc.xds.shaded.io.envoyproxy.envoy.config.cluster.v3.Cluster;
import io.grpc.xds.shaded.io.envoyproxy.envoy.config.endpoint.v3.ClusterLoadAssignment;
import io.grpc.xds.shaded.io.envoyproxy.envoy.config.listener.v3.Listener;
import io.grpc.xds.shaded.io.envoyproxy.envoy.extensions.filters.http.router.v3.Router;
import io.grpc.xds.shaded.io.envoyproxy.envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager;
import io.grpc.xds.shaded.io.envoyproxy.envoy.service.discovery.v3.AggregatedDiscoveryServiceGrpc;
import io.grpc.xds.shaded.io.envoyproxy.envoy.service.discovery.v3.DiscoveryRequest;
import io.grpc.xds.shaded.io.envoyproxy.envoy.service.discovery.v3.DiscoveryResponse;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.Stream;

/**
 * An xDS control plane that routes every call for "store" to one server, with a policy of three
 * attempts. Its resources never change.
 */
final class ControlPlane extends AggregatedDiscoveryServiceGrpc.AggregatedDiscoveryServiceImplBase {
  private static final String ROUTES =
      """
      route_config { virtual_hosts { domains: "*" routes {
        match { prefix: "/" }
        route { cluster: "store" retry_policy {
          retry_on: "unavailable"
          num_retries { value: 2 }
          retry_back_off { base_interval { nanos: 1000000 } } } } } } }
      """;
  private static final String CLUSTER =
      """
      name: "store" type: EDS eds_cluster_config { eds_config { ads {} } }
      """;
  private static final String ENDPOINTS =
      """
      cluster_name: "store"
      endpoints {
        locality { zone: "here" }
        load_balancing_weight { value: 1 }
        lb_endpoints { endpoint { address { socket_address { address: "%s" port_value: %s } } } } }
      """;

  private final List<Any> resources;

  ControlPlane(InetSocketAddress store) throws TextFormat.ParseException {
    HttpConnectionManager.Builder manager =
        TextFormat.parse(ROUTES, HttpConnectionManager.class).toBuilder();
    manager
        .addHttpFiltersBuilder()
        .setName("router")
        .setTypedConfig(Any.pack(Router.getDefaultInstance()));
    Listener.Builder listener = Listener.newBuilder().setName("store");
    listener.getApiListenerBuilder().setApiListener(Any.pack(manager.build()));
    String endpoints = ENDPOINTS.formatted(store.getAddress().getHostAddress(), store.getPort());
    resources =
        Stream.<Message>of(
                listener.build(),
                TextFormat.parse(CLUSTER, Cluster.class),
                TextFormat.parse(endpoints, ClusterLoadAssignment.class))
            .map(Any::pack)
            .toList();
  }

  @Override
  public StreamObserver<DiscoveryRequest> streamAggregatedResources(
      StreamObserver<DiscoveryResponse> responses) {
    return new StreamObserver<>() {
      @Override
      public void onNext(DiscoveryRequest request) {
        // A request with a nonce only acknowledges an answer.
        if (request.getResponseNonce().isEmpty()) {
          String type = request.getTypeUrl();
          responses.onNext(
              DiscoveryResponse.newBuilder()
                  .setTypeUrl(type)
                  .setVersionInfo("1")
                  .setNonce("1")
                  .addAllResources(
                      resources.stream().filter(any -> any.getTypeUrl().equals(type)).toList())
                  .build());
        }
      }

      @Override
      public void onError(Throwable clientLeft) {}

      @Override
      public void onCompleted() {
        responses.onCompleted();
      }
    };
  }
}
