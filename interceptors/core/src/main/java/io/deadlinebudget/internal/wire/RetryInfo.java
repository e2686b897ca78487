package io.deadlinebudget.internal.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.Metadata;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Reads the delay of a {@code google.rpc.RetryInfo} from a failure's details. Core has no protobuf,
 * so this walks the wire format for the few fields that it needs. Peers may send anything.
 */
public final class RetryInfo {
  private static final String TYPE_URL_ENDING = "/google.rpc.RetryInfo";

  // Field numbers, each named after its message and field.
  private static final int STATUS_DETAILS = 3;
  private static final int ANY_TYPE_URL = 1;
  private static final int ANY_VALUE = 2;
  private static final int RETRY_INFO_DELAY = 1;
  private static final int DURATION_SECONDS = 1;
  private static final int DURATION_NANOS = 2;

  // Wire types, which are the low bits of a field's tag.
  private static final int WIRE_TYPE_BITS = 3;
  private static final int VARINT = 0;
  private static final int FIXED_64 = 1;
  private static final int LENGTH_DELIMITED = 2;
  private static final int FIXED_32 = 5;

  private RetryInfo() {}

  /** Returns the delay, unless there is none, it is not positive, or the details are malformed. */
  public static Optional<Duration> delay(Metadata trailers) {
    byte[] status = trailers.get(Descriptions.DETAILS);
    if (status == null) {
      return Optional.empty();
    }
    try {
      for (ByteBuffer any : fields(ByteBuffer.wrap(status), STATUS_DETAILS)) {
        if (UTF_8.decode(field(any, ANY_TYPE_URL)).toString().endsWith(TYPE_URL_ENDING)) {
          ByteBuffer delay = field(field(any, ANY_VALUE), RETRY_INFO_DELAY);
          return Optional.of(
                  Duration.ofSeconds(
                      number(delay, DURATION_SECONDS), number(delay, DURATION_NANOS)))
              .filter(time -> time.compareTo(Duration.ZERO) > 0);
        }
      }
      return Optional.empty();
    } catch (BufferUnderflowException | IllegalArgumentException | ArithmeticException malformed) {
      return Optional.empty();
    }
  }

  private static long number(ByteBuffer message, int fieldNumber) {
    ByteBuffer value = field(message, fieldNumber);
    return value.hasRemaining() ? varint(value) : 0;
  }

  /** As in protobuf, the last of several values counts, and a missing one is empty. */
  private static ByteBuffer field(ByteBuffer message, int fieldNumber) {
    List<ByteBuffer> values = fields(message, fieldNumber);
    return values.isEmpty() ? ByteBuffer.allocate(0) : values.get(values.size() - 1);
  }

  private static List<ByteBuffer> fields(ByteBuffer message, int fieldNumber) {
    List<ByteBuffer> values = new ArrayList<>();
    for (ByteBuffer rest = message.slice(); rest.hasRemaining(); ) {
      long tag = varint(rest);
      long length = lengthOfValue((int) tag & ((1 << WIRE_TYPE_BITS) - 1), rest);
      if (length < 0 || length > rest.remaining()) {
        throw new BufferUnderflowException();
      }
      if (tag >>> WIRE_TYPE_BITS == fieldNumber) {
        values.add(rest.slice(rest.position(), (int) length));
      }
      rest.position(rest.position() + (int) length);
    }
    return values;
  }

  /** Leaves {@code rest} at the value's first byte. */
  private static long lengthOfValue(int wireType, ByteBuffer rest) {
    return switch (wireType) {
      case VARINT -> {
        ByteBuffer ahead = rest.slice();
        varint(ahead);
        yield ahead.position();
      }
      case FIXED_64 -> Long.BYTES;
      case FIXED_32 -> Integer.BYTES;
      case LENGTH_DELIMITED -> varint(rest);
      default -> throw new IllegalArgumentException("unknown wire type");
    };
  }

  /** Each byte holds seven bits, the lowest first, and is negative if another follows. */
  private static long varint(ByteBuffer bytes) {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE - 1) {
      byte next = bytes.get();
      value |= (long) (next & Byte.MAX_VALUE) << shift;
      if (next >= 0) {
        return value;
      }
    }
    throw new IllegalArgumentException("a number is too long");
  }
}
