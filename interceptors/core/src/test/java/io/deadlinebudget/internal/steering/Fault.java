package io.deadlinebudget.internal.steering;

import io.grpc.Status.Code;
import java.util.Random;

/** How a simulated replica treats a call that would take a healthy one {@code work} ms. */
interface Fault {
  /** An answer, which holds a worker for {@code work} ms and then travels for {@code delay} ms. */
  record Answer(Code code, double work, double delay) {}

  Fault NONE = (method, work, random) -> new Answer(Code.OK, work, 0);
  Fault FROZEN = delayed(Double.POSITIVE_INFINITY);
  Fault FAILING = answering(Code.UNAVAILABLE, 1);

  Answer answer(String method, double work, Random random);

  static Fault slower(double factor) {
    return (method, work, random) -> new Answer(Code.OK, work * factor, 0);
  }

  static Fault delayed(double millis) {
    return (method, work, random) -> new Answer(Code.OK, work, millis);
  }

  /** Ends that share of the calls at once, with {@code code}. */
  static Fault answering(Code code, double share) {
    return (method, work, random) ->
        random.nextDouble() < share ? new Answer(code, 0, 0.5) : new Answer(Code.OK, work, 0);
  }

  default Fault onlyFor(String name) {
    return (method, work, random) ->
        (method.equals(name) ? this : NONE).answer(method, work, random);
  }
}
