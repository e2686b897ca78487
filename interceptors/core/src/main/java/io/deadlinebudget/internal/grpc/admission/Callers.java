package io.deadlinebudget.internal.grpc.admission;

import io.deadlinebudget.internal.grpc.server.InboundCall;
import io.deadlinebudget.internal.wire.PriorityHeaders;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Tells callers apart, so that one that floods cannot take the share of the others. A caller is its
 * name or else its connection, whose address is experimental API. Thread-safe.
 */
final class Callers {
  /** Stands for every caller that has neither a name nor an address. */
  static final Object UNKNOWN = "";

  private static final Logger logger = Logger.getLogger(Callers.class.getName());

  private final @Nullable BiFunction<ServerCall<?, ?>, Metadata, Optional<String>> naming;
  private final AtomicBoolean warned = new AtomicBoolean();

  /** With the application's own {@code naming}, the name that a caller gives itself is ignored. */
  Callers(@Nullable BiFunction<ServerCall<?, ?>, Metadata, Optional<String>> naming) {
    this.naming = naming;
  }

  Object of(InboundCall<?, ?> call, Metadata headers) {
    String name = null;
    if (naming != null) {
      try {
        name = naming.apply(call, headers).orElse(null);
      } catch (RuntimeException thrown) {
        Level level = warned.getAndSet(true) ? Level.FINE : Level.WARNING;
        logger.log(level, "Naming a caller failed, so it is known by its connection", thrown);
      }
    } else if (!call.hop().settings().edge()) {
      name = PriorityHeaders.caller(headers);
    }
    if (name != null) {
      return name;
    }
    Object address = call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR);
    return address != null ? address : UNKNOWN;
  }
}
