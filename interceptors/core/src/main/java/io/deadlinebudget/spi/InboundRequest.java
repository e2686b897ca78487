package io.deadlinebudget.spi;

import io.grpc.Context;
import io.grpc.Status;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * A request that came by a protocol other than gRPC, with its budget. {@code
 * DeadlineBudgets.receive} makes one. The protocol waits until it is {@link #admitted}, runs the
 * handler in its {@link #context}, asks {@link #explain} what to answer if that fails, and calls
 * {@link #end} on every path.
 *
 * <p>Any thread may call it. Only the library implements this; it may gain methods.
 */
public interface InboundRequest {

  /** What the caller of a failed request should be told. */
  interface Failure {
    /**
     * Returns DEADLINE_EXCEEDED if time ran out and UNAVAILABLE if load was shed, here or further
     * down. UNKNOWN means that no limit is to blame, so the protocol answers as it usually would.
     */
    Status.Code code();

    /** Returns the HTTP status for the {@link #code}: 504, 503 or 500. */
    int httpStatus();

    /**
     * Returns a body of type {@code application/problem+json}, in ASCII. Its detail is the verdict,
     * which an edge leaves out.
     */
    String problem();

    /** Returns the headers to add to the answer: the verdict, and the upward retry stop. */
    Map<String, String> headers();
  }

  /** Returns the code that stands for an HTTP status in events and metrics. */
  static Status.Code codeOf(int httpStatus) {
    return switch (httpStatus) {
      case 401 -> Status.Code.UNAUTHENTICATED;
      case 403 -> Status.Code.PERMISSION_DENIED;
      case 404 -> Status.Code.NOT_FOUND;
      case 429 -> Status.Code.RESOURCE_EXHAUSTED;
      case 501 -> Status.Code.UNIMPLEMENTED;
      case 502, 503 -> Status.Code.UNAVAILABLE;
      case 504 -> Status.Code.DEADLINE_EXCEEDED;
      default ->
          httpStatus < 400
              ? Status.Code.OK
              : httpStatus < 500 ? Status.Code.INVALID_ARGUMENT : Status.Code.UNKNOWN;
    };
  }

  /**
   * Returns the Context for the handler's work. It is cancelled when the deadline comes or the
   * caller leaves, but not by a normal end, so work that nobody waits for can finish.
   */
  Context context();

  /**
   * Returns whether the handler may run, which takes time only if admission makes the request wait.
   * If it may not, {@link #explain} says why. What depends on the stage must not block, since it
   * may run on the thread of another request.
   */
  CompletionStage<Boolean> admitted();

  /**
   * Blocks until {@link #admitted} is known. Unless the policy bounds the queue, a request is shed
   * sooner when so many threads wait here that a server would have none left for other routes.
   */
  boolean awaitAdmission() throws InterruptedException;

  /**
   * Makes the {@link #context} current on a thread that is about to run the handler, and interrupts
   * it at the deadline if the policy asks for that. The same thread must run the result afterwards,
   * which leaves nothing on it. Until then the request keeps its permit, even if it has ended.
   */
  Runnable attach();

  /**
   * Says what a failure means for the caller, and keeps its verdict for the listeners. A request
   * that is only observed always gets UNKNOWN and no headers.
   *
   * @param thrown what the handler threw, or null if that is not known or no handler has failed.
   *     With null, a limit is blamed only if the request was refused or its time is spent.
   */
  Failure explain(@Nullable Throwable thrown);

  /**
   * Notes that the answer has begun to leave, or that a streaming handler has set its stream up.
   * Either may last for long, so this gives the permit back, unless the limit is the route's own or
   * is set to count streams.
   */
  void responseStarted(Status.Code code);

  /**
   * Stops the timers, gives the permit back and tells the listeners. Only the first call counts.
   */
  void end(Status.Code code);
}
