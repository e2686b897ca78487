package io.deadlinebudget.load.conditions;

/**
 * Something that goes wrong in the leaf, from one moment until another.
 *
 * @param amount a share of the calls for errors, and a factor for a slowdown
 */
public record Fault(Kind kind, double amount, double start, double end, Reach reach) {
  /** What goes wrong. */
  public enum Kind {
    /** Calls fail at once with UNAVAILABLE. */
    ERRORS,
    /** Calls are never answered, while the connection stays open. */
    FREEZE,
    /** No work ends until the fault does. */
    STALL,
    /** Work that starts takes longer. */
    SLOWDOWN,
    /** Every connection is closed without a word as the fault starts. */
    CUT,
    /** The same, and new connections are refused until a new server starts as the fault ends. */
    RESTART
  }

  /** Which calls a fault hits. */
  public interface Reach {
    boolean covers(int replica, int method);
  }

  /** Returns a fault of every replica and method, from the start of the measurement on. */
  public static Fault of(Kind kind) {
    return of(kind, 1);
  }

  public static Fault errors(double share) {
    return of(Kind.ERRORS, share);
  }

  public static Fault slowdown(double factor) {
    return of(Kind.SLOWDOWN, factor);
  }

  private static Fault of(Kind kind, double amount) {
    return new Fault(kind, amount, 0, Double.POSITIVE_INFINITY, (replica, method) -> true);
  }

  public Fault between(double from, double until) {
    return new Fault(kind, amount, from, until, reach);
  }

  public Fault from(double moment) {
    return between(moment, end);
  }

  public Fault onReplica(int index) {
    return new Fault(kind, amount, start, end, (replica, method) -> replica == index);
  }

  public Fault onMethod(int index) {
    return new Fault(kind, amount, start, end, (replica, method) -> method == index);
  }

  public boolean hits(double moment, int replica, int method) {
    return moment >= start && moment < end && reach.covers(replica, method);
  }
}
