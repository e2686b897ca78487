package io.deadlinebudget.spring.routes;

import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ConcurrentReferenceHashMap;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.method.HandlerMethod;

/**
 * What Spring's handler mappings say of a request, in MVC and in WebFlux alike.
 *
 * @param name null for Actuator's endpoints, which must answer however the service is limited
 * @param streams judged by the handler and never by a header, or any caller could lift the cap
 */
record Route(@Nullable String name, Streams streams) {
  /** Whether a route's requests or responses are meant to last. */
  enum Streams {
    ALWAYS,
    /** Only the response will tell. The cap holds for the handler's calls, but ends no stream. */
    MAYBE,
    NEVER
  }

  static final Route EXEMPT = new Route(null, Streams.NEVER);

  private static final Set<String> METHODS =
      Set.of("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS");

  /** These are given by name, since an application has only some of the libraries. */
  private static final Set<String> STREAMS =
      Set.of(
          "org.springframework.core.io.Resource",
          "org.springframework.core.io.buffer.DataBuffer",
          "org.springframework.http.codec.ServerSentEvent",
          "org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter",
          "org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody");

  /** An upload takes as long as the caller's line needs, as a download does. */
  private static final Set<String> UPLOADS =
      Set.of(
          "jakarta.servlet.http.Part",
          "java.io.InputStream",
          "org.springframework.core.io.InputStreamSource",
          "org.springframework.core.io.buffer.DataBuffer",
          "org.springframework.http.codec.multipart.Part",
          "org.springframework.http.codec.multipart.PartEvent");

  /** These stream or not, as the caller asks. A handler that returns nothing writes for itself. */
  private static final Set<String> MAY_STREAM =
      Set.of(
          "reactor.core.publisher.Flux", "kotlinx.coroutines.flow.Flow", "void", "java.lang.Void");

  /** The handlers of connections that stay open, or that poll in place of one. */
  private static final Set<String> SOCKETS =
      Set.of(
          "org.springframework.web.reactive.socket.WebSocketHandler",
          "org.springframework.web.socket.sockjs.support.SockJsHttpRequestHandler");

  private static final Map<Method, Streams> BY_METHOD = new ConcurrentReferenceHashMap<>();

  /** Returns the route of a request for which a mapping has found a handler. */
  static Route of(String method, Object mapping, Object handler, @Nullable Object pattern) {
    String mappedBy = mapping.getClass().getName();
    if (mappedBy.startsWith("org.springframework.boot.") && mappedBy.contains(".actuate.")) {
      return EXEMPT;
    }
    Streams streams =
        handler instanceof HandlerMethod annotated
            ? BY_METHOD.computeIfAbsent(annotated.getMethod(), unused -> streamsOf(annotated))
            : isA(handler.getClass(), SOCKETS) ? Streams.ALWAYS : Streams.MAYBE;
    return new Route(nameOf(method, pattern), streams);
  }

  /** Returns the route of a request that has no handler. */
  static Route unmatched(String method) {
    return new Route(nameOf(method, null), Streams.MAYBE);
  }

  boolean streaming() {
    return streams == Streams.ALWAYS;
  }

  /** A HEAD request runs the handler of a GET. A caller can invent other methods, but no label. */
  private static String nameOf(String method, @Nullable Object pattern) {
    String known = method.equals("HEAD") ? "GET" : METHODS.contains(method) ? method : "OTHER";
    String path = pattern == null ? "/**" : pattern.toString();
    return known + (path.startsWith("/") ? " " : " /") + path;
  }

  private static Streams streamsOf(HandlerMethod handler) {
    RequestMapping mapping =
        AnnotatedElementUtils.findMergedAnnotation(handler.getMethod(), RequestMapping.class);
    ResolvableType returned = ResolvableType.forMethodParameter(handler.getReturnType());
    boolean uploads =
        Stream.of(handler.getMethodParameters())
            .anyMatch(parameter -> mentions(ResolvableType.forMethodParameter(parameter), UPLOADS));
    if (uploads
        || mentions(returned, STREAMS)
        || (mapping != null && Stream.of(mapping.produces()).anyMatch(Route::isStreamType))) {
      return Streams.ALWAYS;
    }
    return mentions(returned, MAY_STREAM) ? Streams.MAYBE : Streams.NEVER;
  }

  /** Looks into wrappers too, as in {@code Mono<ResponseEntity<Resource>>}. */
  private static boolean mentions(ResolvableType type, Set<String> names) {
    Class<?> raw = type.toClass();
    return isA(raw.isArray() ? raw.getComponentType() : raw, names)
        || (type.getType() instanceof ParameterizedType
            && Stream.of(type.getGenerics()).anyMatch(within -> mentions(within, names)));
  }

  private static boolean isA(@Nullable Class<?> type, Set<String> names) {
    return type != null
        && (names.contains(type.getName())
            || isA(type.getSuperclass(), names)
            || Stream.of(type.getInterfaces()).anyMatch(parent -> isA(parent, names)));
  }

  private static boolean isStreamType(String mediaType) {
    return Stream.of("text/event-stream", "application/x-ndjson", "application/jsonl")
        .anyMatch(mediaType::startsWith);
  }
}
