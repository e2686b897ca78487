package io.deadlinebudget.internal.lookup;

import io.grpc.MethodDescriptor;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the most specific value for a gRPC method: its own, else its service's, else the one for
 * all. Immutable.
 *
 * @param named values by {@code pkg.Service} or {@code pkg.Service/Method}
 */
public record MethodLookup<V>(Map<String, V> named, V forAll) {
  public MethodLookup {
    // Map.copyOf takes quadratic time on names that share a hash code, which a file may hold.
    named = Collections.unmodifiableMap(new HashMap<>(named));
  }

  /** Returns the names that {@link #find} tries before the value for all, in its order. */
  public static List<String> namesFor(String name) {
    String service = MethodDescriptor.extractFullServiceName(name);
    return service == null ? List.of(name) : List.of(name, service);
  }

  /** Returns the value for a method's or a service's name. */
  public V find(String name) {
    return find(name, MethodDescriptor.extractFullServiceName(name));
  }

  /** Does as {@link #find(String)} where the service is known, which saves making its name. */
  public V find(String name, @Nullable String service) {
    V value = named.get(name);
    return value != null ? value : service == null ? forAll : named.getOrDefault(service, forAll);
  }
}
