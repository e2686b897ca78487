package io.deadlinebudget.spi;

import io.grpc.Status;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The series of all hops that have the same attributes. Each is made at its first use, so that
 * later ones build no attributes. Any thread may call it; a race only asks for a series twice.
 */
final class HopSeries {
  /** One series: an instrument, and the values of up to two attributes beyond the hop's. */
  private record Key(Instrument instrument, @Nullable Object first, @Nullable Object second) {}

  private final Meters meters;
  private final Map<String, String> attributes;
  private final Map<Key, LongConsumer> series = new ConcurrentHashMap<>();

  HopSeries(Meters meters, Map<String, String> attributes) {
    this.meters = meters;
    this.attributes = attributes;
  }

  LongConsumer of(Instrument instrument) {
    return find(new Key(instrument, null, null), "", "");
  }

  LongConsumer of(Instrument instrument, String name, Enum<?> value) {
    return find(new Key(instrument, value, null), name, "");
  }

  /** The second value is an enum constant or a boolean, so the series are bounded. */
  LongConsumer of(Instrument instrument, String name, Enum<?> value, String name2, Object value2) {
    return find(new Key(instrument, value, value2), name, name2);
  }

  private LongConsumer find(Key key, String firstName, String secondName) {
    LongConsumer found = series.get(key);
    if (found == null) {
      Map<String, String> all = new HashMap<>(attributes);
      if (key.first() != null) {
        all.put(firstName, text(key.first()));
      }
      if (key.second() != null) {
        all.put(secondName, text(key.second()));
      }
      found =
          key.instrument().type() == Instrument.Type.COUNTER
              ? meters.counter(key.instrument(), all)
              : meters.histogram(key.instrument(), key.instrument().buckets(), all);
      series.put(key, found);
    }
    return found;
  }

  /** Status codes keep their capitals, as in gRPC's own metrics. */
  private static String text(Object value) {
    return value instanceof Enum<?> constant && !(value instanceof Status.Code)
        ? Attribute.word(constant)
        : value.toString();
  }
}
