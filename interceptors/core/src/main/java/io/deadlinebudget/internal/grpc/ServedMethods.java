package io.deadlinebudget.internal.grpc;

import io.grpc.Server;
import java.util.stream.Stream;

/** Lists a server's methods, through gRPC's experimental {@code getServices}. */
public final class ServedMethods {
  private ServedMethods() {}

  /** Returns the full name of each method. */
  public static Stream<String> of(Server server) {
    return server.getServices().stream()
        .flatMap(service -> service.getMethods().stream())
        .map(method -> method.getMethodDescriptor().getFullMethodName());
  }
}
