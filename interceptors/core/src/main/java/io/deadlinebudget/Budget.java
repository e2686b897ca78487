package io.deadlinebudget;

import io.deadlinebudget.event.Hop;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.OpenScope;
import io.deadlinebudget.internal.hop.Scopes;
import io.deadlinebudget.internal.interrupt.Interruption;
import io.deadlinebudget.internal.runtime.HandedOffContext;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.settings.Limits;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.grpc.Context;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The time that a request has left, as seen from its handler. It lives in gRPC's {@link Context},
 * so it reaches other threads through {@link Context#currentContextExecutor}.
 *
 * <pre>{@code
 * try (Budget.Scope scope = Budget.current().cap("pricing", Duration.ofMillis(80))) {
 *   return pricing.quote(request);
 * }
 * }</pre>
 *
 * <p>Methods that check or open something throw a {@link StatusRuntimeException} when the work
 * should not start: DEADLINE_EXCEEDED with a verdict, or CANCELLED if the caller has left. Let it
 * escape and the caller gets that verdict. In observe-only mode they report instead of throwing,
 * and scopes cut nothing. Names appear in verdicts and metrics, so use constants. A policy can
 * change a scope's limits by its name. Thread-safe.
 */
public final class Budget {
  private final Context context;

  private Budget(Context context) {
    this.context = context;
  }

  /** Returns the budget of the current Context. Outside any deadline it has no limit. */
  public static Budget current() {
    return new Budget(Context.current());
  }

  /** Returns the time until the deadline, never negative. Empty if there is no deadline. */
  public Optional<Duration> remaining() {
    return Nanos.toOptional(Scopes.under(context).remaining());
  }

  /** Returns what remains after the reserve, never negative. Empty if there is no deadline. */
  public Optional<Duration> spendable() {
    return Nanos.toOptional(Scopes.under(context).spendable().nanos());
  }

  /** Returns whether the caller still waits and {@code time} can be spent. */
  public boolean canSpend(Duration time) {
    long spendable = Scopes.under(context).spendable().nanos();
    return !context.isCancelled() && spendable > 0 && spendable >= Nanos.of(time);
  }

  /** Throws unless the caller still waits and the stage's {@code minimum} can be spent. */
  public void require(String stage, Duration minimum) {
    HopPolicy any = HopPolicy.defaults();
    open(stage, minimum.isZero() ? any : any.withMinimum(minimum)).close();
  }

  /**
   * Returns the timeout for a client that knows nothing of gRPC: {@code cap}, or what can be spent
   * if that is less. It is at least 1 ms, as many clients read zero as no limit.
   */
  public Duration timeout(String stage, Duration cap) {
    Duration least = Duration.ofMillis(1);
    HopPolicy policy = HopPolicy.defaults().withCap(cap);
    Inheritance inherited = Scopes.under(context);
    if (inherited.spendable().nanos() <= 0 || context.isCancelled()) {
      open(stage, policy).close();
    }
    Limits limits = inherited.limitsOf(Hop.Kind.SCOPE, stage, Limits.of(policy, true, null));
    long allowed = Math.min(inherited.spendable().nanos(), limits.cap());
    boolean cuts = inherited.modeOf(limits) == Mode.ENFORCE && allowed != Nanos.NONE;
    Duration timeout = cuts ? Duration.ofNanos(allowed) : cap;
    return timeout.compareTo(least) < 0 ? least : timeout;
  }

  /** Opens a scope that lasts for {@code cap}, or for what can be spent if that is less. */
  public Scope cap(String name, Duration cap) {
    return open(name, HopPolicy.defaults().withCap(cap));
  }

  /**
   * Runs asynchronous work in a scope that lasts for {@code cap}, as {@link Scope#closeAfter} does.
   * If the work should not start, the future fails; nothing is thrown.
   */
  public <T extends @Nullable Object> CompletableFuture<T> capAsync(
      String name, Duration cap, Supplier<? extends CompletionStage<T>> work) {
    try {
      return cap(name, cap).closeAfter(work);
    } catch (StatusRuntimeException refused) {
      return CompletableFuture.failedFuture(refused);
    }
  }

  /** Opens a scope that lasts for a share, above 0 and up to 1, of what can be spent. */
  public Scope share(String name, double share) {
    if (!(share > 0 && share <= 1)) {
      throw new IllegalArgumentException(
          "share must be more than 0 and at most 1, but was " + share);
    }
    Inheritance inherited = Scopes.under(context);
    long spendable = inherited.spendable().nanos();
    long cap = spendable == Nanos.NONE || spendable <= 0 ? Nanos.NONE : (long) (spendable * share);
    return new Scope(Scopes.child(inherited, name, Limits.NONE.withTimeouts(cap, Nanos.NONE)));
  }

  /**
   * Opens a scope that is carved as an outbound call is, by the policy's cap and minimum. Where
   * there is no deadline, it lasts for the policy's default timeout, if the policy sets one.
   */
  public Scope open(String name, HopPolicy policy) {
    if (policy.interrupt().isPresent()) {
      throw new IllegalArgumentException(
          "only an inbound call or an entry can be interrupted, but " + name + " is a scope");
    }
    Limits limits = Limits.of(policy, true, null);
    return new Scope(Scopes.child(Scopes.under(context), name, limits));
  }

  /**
   * Opens a scope for a fallback, which may spend the reserve. It runs to the deadline itself, so
   * cap what is in it to leave time for the answer. Within another scope it gains nothing.
   */
  public Scope spendReserve(String name) {
    return new Scope(Scopes.withReserve(Scopes.under(context), name));
  }

  /**
   * Opens a scope for work that outlives the request. It keeps the Context's values, but not its
   * deadline or its cancellation, and lasts for {@code timeout}, in observe-only mode too.
   */
  public Scope detach(String name, Duration timeout) {
    if (timeout.isNegative() || timeout.isZero()) {
      throw new IllegalArgumentException("timeout must be more than zero, but was " + timeout);
    }
    return new Scope(Scopes.detached(fork(), name, Nanos.of(timeout)));
  }

  /**
   * Returns a Context for work on another thread that the request may or may not wait for, as with
   * a Reactor pipeline. The work shares this budget while the request is open, and is cancelled if
   * that runs out of time or its caller leaves. Once the request is answered, the work goes on, and
   * what it starts from then on has no deadline.
   *
   * <p>The deadline shows in {@link #remaining} and in the calls of configured channels, but not in
   * {@link Context#getDeadline}.
   */
  public Context handOff() {
    return HandedOffContext.of(context);
  }

  /**
   * Returns a Context for work that the request does not wait for. It keeps the values, and has no
   * deadline and no cancellation. Unlike {@link Context#fork}, it undoes {@link #handOff} too.
   */
  public Context fork() {
    return HandedOffContext.fork(context);
  }

  @Override
  public String toString() {
    return "Budget[" + remaining().map(Duration::toString).orElse("no deadline") + "]";
  }

  /**
   * A part of a request with its own deadline. Its Context is the current one until it is closed,
   * so gRPC calls and other scopes within it inherit from it. Closing it cancels those still under
   * way. Close it on the thread that opened it, or {@link #leave} it there and close it on any
   * other; the other methods are thread-safe.
   */
  public static final class Scope implements AutoCloseable {
    private final OpenScope scope;
    private final Context previous;
    private final @Nullable Interruption interruption;
    private volatile boolean left;

    Scope(OpenScope scope) {
      this.scope = scope;
      this.previous = scope.context().attach();
      this.interruption = Interruption.ofEntry(scope.context());
    }

    /** Returns the scope's budget. */
    public Budget budget() {
      return new Budget(scope.context());
    }

    /** Returns false if the scope is only observed, and so must not stop any work. */
    public boolean isEnforced() {
      return scope.isEnforced();
    }

    /** Returns whether the scope has run out of time, its caller has left, or it is closed. */
    public boolean isOver() {
      return scope.isOver();
    }

    /**
     * Returns what to throw for work that stopped because the scope {@link #isOver}:
     * DEADLINE_EXCEEDED with the scope's verdict, or CANCELLED if it ended in good time.
     */
    public StatusRuntimeException failure() {
      return scope.failure();
    }

    /**
     * Makes the earlier Context current again and keeps the scope open, for work that ends in a
     * callback. Call it on the thread that opened the scope. Returns the scope's Context.
     */
    public Context leave() {
      detach(Interruption::leave);
      return scope.context();
    }

    private void detach(Consumer<Interruption> release) {
      if (!left) {
        left = true;
        if (interruption != null) {
          release.accept(interruption);
        }
        scope.context().detach(previous);
      }
    }

    /**
     * Starts asynchronous work in the scope, leaves the scope, and closes it when the work ends.
     * Call it on the thread that opened the scope.
     *
     * <p>Stages that depend on the returned future run in the Context from before the scope. The
     * future fails with what {@code work} throws, or with {@link #failure} if the scope is over
     * first. That, or cancelling the future, cancels the work's own future too, so pass a {@link
     * CompletableFuture#copy} of one that is shared.
     */
    public <T extends @Nullable Object> CompletableFuture<T> closeAfter(
        Supplier<? extends CompletionStage<T>> work) {
      CompletionStage<T> stage;
      try {
        stage = Objects.requireNonNull(work.get(), "the work returned no stage");
      } catch (Throwable thrown) {
        stage = CompletableFuture.failedFuture(thrown);
      }
      leave();
      return AsyncStage.follow(scope, previous, stage);
    }

    /** Leaves the scope, and cancels what still runs in it. Only the first call counts. */
    @Override
    public void close() {
      close(null);
    }

    /**
     * Does as {@link #close()}, for work that may have failed. Unless the scope ran out or was
     * cancelled, listeners get the verdict and status code of {@code failure}. The code is UNKNOWN
     * if it has none.
     */
    public void close(@Nullable Throwable failure) {
      detach(Interruption::stop);
      scope.close(failure);
    }
  }
}
