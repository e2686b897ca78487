package io.deadlinebudget.internal.grpc.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.internal.wire.Causes;
import io.deadlinebudget.internal.wire.Descriptions;
import io.deadlinebudget.internal.wire.RetryHeaders;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** Keeps verdicts, which name services and methods, from the callers of an edge service. */
final class Edge {
  private static final String PLAIN_TEXT = "the request could not be served in time";

  /** Metadata has no key for other names, which a peer may send all the same. */
  private static final Pattern LEGAL_NAME = Pattern.compile("(?!-bin$)[a-z0-9_.-]+");

  private Edge() {}

  /** Returns the answer without its verdict, wherever the handler has quoted that. */
  static Answer hide(Answer answer) {
    Status status = answer.status();
    Metadata shown = RetryHeaders.copy(answer.trailers());
    revealing(shown).forEach(shown::discardAll);
    if (Descriptions.showsVerdict(status.getDescription())) {
      status = status.withDescription(PLAIN_TEXT);
      shown.discardAll(Descriptions.DETAILS); // They would contradict the new description.
    }
    if (status.getCause() != null && hasVerdict(status.getCause())) {
      // An outer interceptor could forward the cause's message or trailers.
      status = status.withCause(standIn(status.withCause(null), shown, status.getCause()));
    }
    return new Answer(status, shown, answer.verdict());
  }

  /**
   * Returns what an outer interceptor may catch in place of {@code thrown}, or null if that has no
   * verdict. The original stays only in the logged trace.
   */
  static @Nullable StatusRuntimeException replacementOf(Throwable thrown) {
    if (!hasVerdict(thrown)) {
      return null;
    }
    Status status = Causes.statusOf(thrown).withCause(null);
    Metadata trailers = Objects.requireNonNullElse(Causes.trailersOf(thrown), new Metadata());
    Answer shown = hide(new Answer(status, trailers, null));
    return standIn(shown.status(), shown.trailers(), thrown);
  }

  private static StatusRuntimeException standIn(Status status, Metadata trailers, Throwable real) {
    StatusRuntimeException standIn = status.asRuntimeException(trailers);
    standIn.addSuppressed(real);
    return standIn;
  }

  private static boolean hasVerdict(Throwable thrown) {
    return Causes.of(thrown)
        .anyMatch(cause -> Descriptions.showsVerdict(cause.getMessage()) || trailersShow(cause));
  }

  private static boolean trailersShow(Throwable thrown) {
    Metadata trailers = Causes.trailersOf(thrown);
    return trailers != null && !revealing(trailers).isEmpty();
  }

  /** Returns the keys of the trailers that hold or quote a verdict. */
  private static List<Metadata.Key<?>> revealing(Metadata trailers) {
    List<Metadata.Key<?>> keys = new ArrayList<>();
    for (String name : trailers.keys()) {
      if (name.equals(Verdict.TRAILER.name())) {
        keys.add(Verdict.TRAILER);
      } else if (LEGAL_NAME.matcher(name).matches()) {
        Metadata.Key<?> key =
            name.endsWith(Metadata.BINARY_HEADER_SUFFIX)
                ? Metadata.Key.of(name, Metadata.BINARY_BYTE_MARSHALLER)
                : Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
        if (quotesVerdict(trailers.getAll(key))) {
          keys.add(key);
        }
      }
    }
    return keys;
  }

  private static boolean quotesVerdict(Iterable<?> values) {
    return StreamSupport.stream(values.spliterator(), false)
        .map(
            value -> value instanceof byte[] bytes ? new String(bytes, ISO_8859_1) : (String) value)
        .anyMatch(Descriptions::showsVerdict);
  }
}
