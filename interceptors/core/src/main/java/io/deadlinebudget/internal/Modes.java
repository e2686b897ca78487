package io.deadlinebudget.internal;

import io.deadlinebudget.policy.Mode;
import io.grpc.MethodDescriptor;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Which calls are enforced and which only observed. Any thread may read or switch it. */
public final class Modes {
  private final Map<String, Mode> byName = new ConcurrentHashMap<>();
  private volatile Mode all = Mode.ENFORCE;

  /** Sets the mode of everything that has none of its own. */
  public void set(Mode mode) {
    all = mode;
  }

  /** Sets the mode of one gRPC service or method. */
  public void set(String name, Mode mode) {
    byName.put(name, mode);
  }

  /** Takes the mode of one gRPC service or method away. */
  public void clear(String name) {
    byName.remove(name);
  }

  /** Returns whether hops with no mode of their own are enforced. */
  public boolean enforces() {
    return all == Mode.ENFORCE;
  }

  /** Returns whether calls of {@code method} are enforced, or else {@code otherwise}. */
  public boolean enforces(MethodDescriptor<?, ?> method, boolean otherwise) {
    Mode mode = byName.get(method.getFullMethodName());
    String service = method.getServiceName();
    if (mode == null && service != null) {
      mode = byName.get(service);
    }
    return mode == null ? otherwise : mode == Mode.ENFORCE;
  }
}
