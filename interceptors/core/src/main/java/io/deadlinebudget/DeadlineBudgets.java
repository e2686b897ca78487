package io.deadlinebudget;

import io.deadlinebudget.config.RetrySettings;
import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.event.BudgetListener;
import io.deadlinebudget.internal.grpc.ServedMethods;
import io.deadlinebudget.internal.grpc.admission.AdmissionGate;
import io.deadlinebudget.internal.grpc.client.BudgetClientInterceptor;
import io.deadlinebudget.internal.grpc.client.Channels;
import io.deadlinebudget.internal.grpc.server.Arrival;
import io.deadlinebudget.internal.grpc.server.BudgetServerInterceptor;
import io.deadlinebudget.internal.hop.Inheritance;
import io.deadlinebudget.internal.hop.Scopes;
import io.deadlinebudget.internal.hop.Service;
import io.deadlinebudget.internal.log.VerdictLog;
import io.deadlinebudget.internal.route.Routes;
import io.deadlinebudget.internal.runtime.Events;
import io.deadlinebudget.internal.runtime.Nanos;
import io.deadlinebudget.internal.runtime.Threads;
import io.deadlinebudget.internal.settings.Layers;
import io.deadlinebudget.internal.settings.PolicyFollower;
import io.deadlinebudget.policy.Admission;
import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.HopPolicy;
import io.deadlinebudget.policy.Mode;
import io.deadlinebudget.policy.Reserve;
import io.deadlinebudget.policy.RetryBudget;
import io.deadlinebudget.spi.InboundRequest;
import io.grpc.ClientInterceptor;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerCall;
import io.grpc.ServerInterceptor;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiFunction;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One service's deadline budgets, and the wiring for its servers and channels.
 *
 * <pre>{@code
 * DeadlineBudgets budgets = DeadlineBudgets.builder("orders").build();
 * Server server = budgets.configure(serverBuilder).addService(new Orders()).build();
 * ManagedChannel store = budgets.wrap(channelBuilder, ServiceConfig.read(path)).build();
 * }</pre>
 *
 * <p>Make one for each service. It is thread-safe and needs no closing: its threads are daemons
 * that end when idle.
 */
public final class DeadlineBudgets {

  private final Service service;
  private final Channels channels;
  private final BudgetServerInterceptor serverInterceptor;
  private final ClientInterceptor clientInterceptor;
  private final boolean disabled;
  private final Routes routes;

  private DeadlineBudgets(DeadlineBudgets whole) {
    service = whole.service;
    disabled = whole.disabled;
    channels = whole.channels.external();
    serverInterceptor = whole.serverInterceptor;
    routes = whole.routes;
    clientInterceptor = new BudgetClientInterceptor(service, null, true);
  }

  private DeadlineBudgets(Builder builder, boolean disabled) {
    this.disabled = disabled;
    List<BudgetListener> listeners = new ArrayList<>(builder.listeners);
    if (builder.logVerdicts) {
      listeners.add(new VerdictLog(builder.ticker));
    }
    service =
        new Service(
            builder.code.service().orElseThrow(),
            new Layers(builder.code, builder.modes, builder.file),
            builder.ticker,
            new Threads(builder.ticker, builder.scheduler, builder.executor),
            builder.random,
            new Events(listeners));
    if (builder.logVerdicts) {
      VerdictLog.started(service.name(), service.settings());
    }
    channels = new Channels(service);

    AdmissionGate gate = AdmissionGate.of(service, builder.callerNames);
    service.policy().onChange(gate::settingsChanged);
    serverInterceptor = new BudgetServerInterceptor(service, gate);
    clientInterceptor = new BudgetClientInterceptor(service, null, false);
    routes = new Routes(service, gate, builder.callerNames == null);
  }

  /**
   * Starts on a service's settings. With no further ones, the result is safe for production.
   *
   * @param name used in verdicts and metrics: 1 to 64 ASCII letters, digits, dots, dashes and
   *     underscores
   */
  public static Builder builder(String name) {
    return new Builder(BudgetPolicy.empty().withService(name));
  }

  /**
   * Returns a stand-in for a program in which the library is switched off. It only observes, and
   * {@link #open(String, Duration)} ignores its timeout. Nothing can switch it on: it takes no
   * update, override or mode, and logs the first that it is given.
   */
  public static DeadlineBudgets disabled(String name) {
    DeadlineBudgets off = new DeadlineBudgets(builder(name).mode(Mode.OBSERVE), true);
    off.service.policy().switchOff();
    return off;
  }

  /**
   * Gives a server's calls their budgets. Interceptors that are added to the builder later run
   * before this one, outside the budget.
   */
  public <B extends ServerBuilder<?>> B configure(B server) {
    Arrival.noteOn(server, service);
    server.intercept(serverInterceptor.forGrpcJava());
    return server;
  }

  /**
   * Gives a channel's calls their budgets, and leaves its own retries as they are. The channel's
   * own service config is hidden from interceptors, so a call with no deadline gets the default
   * timeout even if that config has a longer {@code timeout}.
   */
  public <B extends ManagedChannelBuilder<?>> B configure(B channel) {
    channel.intercept(clientInterceptor);
    return channel;
  }

  /**
   * Gives a channel's calls their budgets, and takes over its retries and hedges. The rest of the
   * config goes to the channel, which keeps its transparent retries. Interceptors already on the
   * builder run for each attempt; those added later run once for each call.
   *
   * <p>A builder cannot be read, so its {@code disableRetry} and its limits on attempts and buffers
   * do not reach these retries, and its default service config is replaced if {@code config} has
   * settings for the channel. Nor can an interceptor see the channel shut down. {@link
   * #wrap(ManagedChannelBuilder, ServiceConfig)} has none of these limits.
   */
  public <B extends ManagedChannelBuilder<?>> B configure(B channel, ServiceConfig config) {
    return configure(channel, RetrySettings.of(config));
  }

  /** Does as {@link #configure(ManagedChannelBuilder, ServiceConfig)}, with further settings. */
  public <B extends ManagedChannelBuilder<?>> B configure(B channel, RetrySettings settings) {
    return channels.configure(channel, settings);
  }

  /**
   * Returns a builder to use in place of {@code channel}. Its calls have budgets, and its retries
   * and hedges draw on the retry budget. Unlike {@code configure}, it sees the channel shut down,
   * so a call in a backoff finishes after {@code shutdown()} and ends at once on {@code
   * shutdownNow()}. It also honours {@code defaultServiceConfig}, {@code disableRetry} and the
   * limits on attempts and buffers, if they are set on the result.
   *
   * <p>Interceptors that are added to the result run once for each call; those already on {@code
   * channel} run for each attempt. A policy that the name resolver or xDS delivers is carried out
   * by gRPC, within the retry budget. Its {@code timeout} is hidden from interceptors, so set the
   * default timeout above it.
   */
  public ManagedChannelBuilder<?> wrap(ManagedChannelBuilder<?> channel) {
    return wrap(channel, ServiceConfig.empty());
  }

  /** Does as {@link #wrap(ManagedChannelBuilder)}, with {@code config} as the default config. */
  public ManagedChannelBuilder<?> wrap(ManagedChannelBuilder<?> channel, ServiceConfig config) {
    return wrap(channel, RetrySettings.of(config));
  }

  /** Does as {@link #wrap(ManagedChannelBuilder, ServiceConfig)}, with further settings. */
  public ManagedChannelBuilder<?> wrap(ManagedChannelBuilder<?> channel, RetrySettings settings) {
    return channels.wrap(channel, settings);
  }

  /**
   * Returns the server interceptor, for a framework that owns the builder. It cannot see when a
   * call arrived, so a cap or default timeout starts after the wait for the server's executor.
   */
  public ServerInterceptor serverInterceptor() {
    return serverInterceptor;
  }

  /** Returns the client interceptor for deadlines only. Any number of channels may share it. */
  public ClientInterceptor clientInterceptor() {
    return clientInterceptor;
  }

  /**
   * Returns a new client interceptor for deadlines and retries, for one channel whose builder a
   * framework owns. Give that channel no retry or hedging policy of its own. If it has one all the
   * same, the interceptor adds no attempts to a call that the channel has retried.
   */
  public ClientInterceptor clientInterceptor(RetrySettings settings) {
    return channels.interceptor(settings);
  }

  /**
   * Opens a request's budget at an entry that is not gRPC, such as an HTTP request or a job. It
   * keeps the service's reserve, and its timeout holds in observe-only mode too. A policy for the
   * entry's name applies on top.
   *
   * @param name for verdicts and metrics: a route, not a URL
   * @throws io.grpc.StatusRuntimeException DEADLINE_EXCEEDED if the timeout is not positive
   */
  public Budget.Scope open(String name, Duration timeout) {
    if (disabled) {
      return open(name);
    }
    return new Budget.Scope(
        Scopes.entry(Inheritance.of(Context.current(), service), name, Nanos.of(timeout)));
  }

  /**
   * Opens a request's budget at an entry that only the policy limits: by the cap or the default
   * timeout for its name, or else to 30 s. In observe-only mode it cuts nothing.
   *
   * @param name for the policy, verdicts and metrics: a route, not a URL
   */
  public Budget.Scope open(String name) {
    return new Budget.Scope(Scopes.entry(Inheritance.of(Context.current(), service), name));
  }

  /**
   * Begins a request that came by another protocol. This is for integrations, such as the servlet
   * filter. It is an entry that also has admission and its caller's priority. It has no deadline
   * unless its caller or the policy for its route sets one.
   *
   * @param route for the policy, verdicts and metrics: one of few names, never a URL
   * @param streaming whether the answer is meant to last, so that only a cap or a default timeout
   *     under the route's own name applies
   * @param timeout how long the caller waits, or null if it did not say
   * @param headers returns the value of a header by its lower-case name, or null
   * @param peer tells apart the callers that give no name, as their address does
   */
  public InboundRequest receive(
      String route,
      boolean streaming,
      @Nullable Duration timeout,
      Function<String, @Nullable String> headers,
      String peer) {
    Objects.requireNonNull(route, "route");
    Objects.requireNonNull(headers, "headers");
    Objects.requireNonNull(peer, "peer");
    return routes.receive(route, streaming, timeout, headers, peer);
  }

  /**
   * Returns these same budgets, for channels that lead out of your organisation. Their calls carry
   * neither the request's priority nor this service's name.
   */
  public DeadlineBudgets external() {
    return new DeadlineBudgets(this);
  }

  /** Returns what is in force: the policy file over the code's settings, without the defaults. */
  public BudgetPolicy policy() {
    return service.settings().policy();
  }

  /**
   * Replaces the policy that lies over the code's settings, whole and at once. An empty one goes
   * back to those settings. Calls under way keep the policy that they began with, and retry budgets
   * and admission keep what they have learned.
   *
   * @throws IllegalArgumentException if it contradicts the code's settings or is for another
   *     service. Listeners hear of that, and the last good policy stays.
   */
  public void update(BudgetPolicy policy) {
    service.policy().update(Objects.requireNonNull(policy, "policy"));
  }

  /**
   * Replaces the policy that lies over all else, for an operator's changes. It outlasts {@link
   * #update} and {@link #setMode}. If it hides a cap or a mode that they set, the {@link #warnings}
   * say so. An empty policy takes the overrides away.
   *
   * @throws IllegalArgumentException if it contradicts the other settings; nothing changes then
   */
  public void override(BudgetPolicy overrides) {
    service.policy().override(Objects.requireNonNull(overrides, "overrides"));
  }

  /**
   * Applies a policy file now, and again within a second of each change, until the result is
   * closed. The file may be replaced, also through a symlink. A later version that is bad or
   * missing is logged and told to the listeners, and the last good policy stays.
   *
   * @throws IOException if the file cannot be read now
   * @throws IllegalArgumentException if it is bad now
   */
  public Closeable follow(Path file) throws IOException {
    return PolicyFollower.start(
        Objects.requireNonNull(file, "file"), service.policy(), service.threads());
  }

  /**
   * Says, for people, what a unary method, an entry or a scope gets, and where each value comes
   * from.
   */
  public String explain(Section section, String name) {
    return service.policy().explain(section, Objects.requireNonNull(name, "name"));
  }

  /**
   * Returns the settings that do nothing, as far as the traffic so far shows: names that match no
   * call, and limits that conflict with others. Each is also logged once.
   */
  public List<BudgetPolicy.Warning> warnings() {
    return service.audit().warnings();
  }

  /**
   * Checks the inbound names against the methods of all of this service's servers, so that a wrong
   * one shows at start-up and not only with traffic. Returns the {@link #warnings}.
   *
   * @throws IllegalArgumentException if there is no server, since every name would then seem wrong
   */
  public List<BudgetPolicy.Warning> checkNames(Server... servers) {
    if (servers.length == 0) {
      throw new IllegalArgumentException("checkNames needs at least one server");
    }
    service.audit().serves(Stream.of(servers).flatMap(ServedMethods::of).toList());
    return warnings();
  }

  /**
   * Switches the mode for calls that start from now on, but for names that have their own. A switch
   * lies over the policy file, until an update changes that very mode.
   */
  public void setMode(Mode mode) {
    service.policy().setMode(BudgetPolicy.ALL, Objects.requireNonNull(mode, "mode"));
  }

  /** Switches the mode of one {@code pkg.Service} or {@code pkg.Service/Method}. */
  public void setMode(String name, Mode mode) {
    service.policy().setMode(checked(name), Objects.requireNonNull(mode, "mode"));
  }

  /**
   * Takes away the mode that code gave a name, so that it follows the file or the service again.
   */
  public void clearMode(String name) {
    service.policy().setMode(checked(name), null);
  }

  /**
   * Refuses what is not the name of a gRPC service or method. A policy would take {@code *} too.
   */
  private static String checked(String name) {
    BudgetPolicy.empty().withMode(name, Mode.ENFORCE);
    return name;
  }

  /**
   * Collects a service's settings, and refuses a bad one at once. Setting a thing again replaces
   * it. Not thread-safe.
   */
  public static final class Builder {
    private final Map<String, Mode> modes = new HashMap<>();
    private final List<BudgetListener> listeners = new ArrayList<>();
    private BudgetPolicy code;
    private BudgetPolicy file = BudgetPolicy.empty();
    private @Nullable BiFunction<ServerCall<?, ?>, Metadata, Optional<String>> callerNames;
    private boolean logVerdicts;
    private Deadline.Ticker ticker = Deadline.getSystemTicker();
    private @Nullable ScheduledExecutorService scheduler;
    private @Nullable Executor executor;
    private DoubleSupplier random = () -> ThreadLocalRandom.current().nextDouble();

    private Builder(BudgetPolicy code) {
      this.code = code;
    }

    /**
     * Sets the policy that lies over the other settings, until {@link DeadlineBudgets#update}
     * replaces it.
     */
    public Builder policy(BudgetPolicy policy) {
      file = Objects.requireNonNull(policy, "policy");
      return this;
    }

    /**
     * Adds settings that the program holds as data, such as those of its scopes. Each replaces the
     * same setting made so far. Unlike {@link #policy}, they stay when the policy is updated, and
     * {@link DeadlineBudgets#clearMode} leaves their modes.
     *
     * @throws IllegalArgumentException if they contradict what has been set so far, or are for
     *     another service
     */
    public Builder settings(BudgetPolicy settings) {
      Layers.requireSameService(code, Objects.requireNonNull(settings, "settings"));
      code = code.overlaidWith(settings);
      modes.keySet().removeAll(settings.modes().keySet());
      return this;
    }

    /** Sets what the service keeps of each budget. The default is 10%, from 1 ms to 1 s. */
    public Builder reserve(Reserve reserve) {
      code = code.withReserve(reserve);
      return this;
    }

    /**
     * Sets the policy for all methods that the service serves. Its cap and default timeout apply to
     * unary calls only, since a stream may be meant to last.
     */
    public Builder inbound(HopPolicy policy) {
      return hop(Section.INBOUND, BudgetPolicy.ALL, policy);
    }

    /** Sets the policy for serving one {@code pkg.Service} or {@code pkg.Service/Method}. */
    public Builder inbound(String name, HopPolicy policy) {
      return hop(Section.INBOUND, checked(name), policy);
    }

    /**
     * Sets the policy for all methods that the service calls. Its cap and default timeout apply to
     * unary calls only, since a stream may be meant to last.
     */
    public Builder outbound(HopPolicy policy) {
      return hop(Section.OUTBOUND, BudgetPolicy.ALL, policy);
    }

    /** Sets the policy for calling one {@code pkg.Service} or {@code pkg.Service/Method}. */
    public Builder outbound(String name, HopPolicy policy) {
      return hop(Section.OUTBOUND, checked(name), policy);
    }

    /** Sets the policy of an entry that is not gRPC, such as a route or a job. */
    public Builder entry(String name, HopPolicy policy) {
      return hop(Section.ENTRIES, name, policy);
    }

    /** Limits how many unary handlers run at once, and sheds load beyond that. Off by default. */
    public Builder admission(Admission admission) {
      code = code.withAdmission(BudgetPolicy.ALL, admission);
      return this;
    }

    /**
     * Gives one {@code pkg.Service}, {@code pkg.Service/Method} or route, such as {@code GET
     * /orders}, a limit of its own, or exempts it.
     */
    public Builder admission(String name, Admission admission) {
      // Only a route's name has a space.
      String known = Objects.requireNonNull(name, "name").contains(" ") ? name : checked(name);
      code = code.withAdmission(known, admission);
      return this;
    }

    /**
     * Names each call's caller from its credentials, so that admission can share the server fairly
     * between callers. The name that a caller gives itself is then ignored, and a call with no name
     * is known by its connection. An HTTP request is then known by its peer. The function runs in
     * the call's Context, only when admission needs the name, and must not block.
     */
    public Builder caller(BiFunction<ServerCall<?, ?>, Metadata, Optional<String>> naming) {
      callerNames = Objects.requireNonNull(naming, "naming");
      return this;
    }

    /** Sets each channel's retry budget. The default is {@link RetryBudget#defaults}. */
    public Builder retryBudget(RetryBudget budget) {
      code = code.withRetryBudget(budget);
      return this;
    }

    /**
     * Sets whether a call that fails because a downstream call gave up on its retries tells its own
     * caller not to retry. On by default.
     */
    public Builder upwardRetryStop(boolean on) {
      code = code.withUpwardRetryStop(on);
      return this;
    }

    /**
     * Sets whether calls made while serving a retry or a hedge get one attempt only, and pass that
     * on. On by default.
     */
    public Builder downwardRetryStop(boolean on) {
      code = code.withDownwardRetryStop(on);
      return this;
    }

    /**
     * Sets whether the service faces outside callers, who then see no verdicts and so no internal
     * names. Listeners still do. The priority and the name that a caller claims are ignored. Off by
     * default.
     */
    public Builder edge(boolean edge) {
      code = code.withEdge(edge);
      return this;
    }

    /** Sets the mode at the start. The default is {@link Mode#ENFORCE}. */
    public Builder mode(Mode mode) {
      code = code.withMode(mode);
      return this;
    }

    /**
     * Sets the mode of one {@code pkg.Service} or {@code pkg.Service/Method}, served or called.
     * Hops within an inbound call have its mode unless they have their own.
     */
    public Builder mode(String name, Mode mode) {
      modes.put(checked(name), Objects.requireNonNull(mode, "mode"));
      return this;
    }

    /** Adds a listener. Each one hears every event. */
    public Builder addListener(BudgetListener listener) {
      listeners.add(Objects.requireNonNull(listener, "listener"));
      return this;
    }

    /**
     * Sets whether verdicts go to the logger {@code io.deadlinebudget.verdicts}, after one line at
     * the start. Each hop and limit gets at most one warning in ten seconds. Off by default.
     */
    public Builder logVerdicts(boolean on) {
      logVerdicts = on;
      return this;
    }

    /**
     * Sets the clock, for tests. gRPC compares only deadlines of one clock, so servers and stubs
     * must use it too.
     */
    public Builder ticker(Deadline.Ticker ticker) {
      this.ticker = Objects.requireNonNull(ticker, "ticker");
      return this;
    }

    /**
     * Sets where timers run; by default, on the library's own threads. Most timers are cancelled,
     * so the scheduler should remove those from its queue. If it stops or falls behind, the
     * library's own timers step in.
     */
    public Builder scheduler(ScheduledExecutorService scheduler) {
      this.scheduler = Objects.requireNonNull(scheduler, "scheduler");
      return this;
    }

    /**
     * Sets where callbacks and later attempts run when a call has no executor in its options; by
     * default, on the library's own threads. Those also take a task that it refuses, or has not
     * started by the call's deadline.
     */
    public Builder executor(Executor executor) {
      this.executor = Objects.requireNonNull(executor, "executor");
      return this;
    }

    /** Sets the source of jitter: thread-safe, with values from 0 up to but not including 1. */
    public Builder random(DoubleSupplier random) {
      this.random = Objects.requireNonNull(random, "random");
      return this;
    }

    /**
     * Builds the service's budgets.
     *
     * @throws IllegalArgumentException if a method's minimum is above a cap that it falls through
     *     to, or the other way round, or if the {@link #policy} is for another service
     */
    public DeadlineBudgets build() {
      return new DeadlineBudgets(this, false);
    }

    private Builder hop(Section section, String name, HopPolicy policy) {
      code = code.withHop(section, name, policy);
      return this;
    }
  }
}
