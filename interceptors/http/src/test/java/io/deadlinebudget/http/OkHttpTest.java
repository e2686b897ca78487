package io.deadlinebudget.http;

import static io.deadlinebudget.fixture.Caller.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.deadlinebudget.event.Verdict;
import io.deadlinebudget.fixture.Caller;
import io.deadlinebudget.fixture.Handlers;
import io.deadlinebudget.fixture.HttpPeer;
import io.grpc.Context;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import okhttp3.Dispatcher;
import okhttp3.Dns;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What only OkHttp has: its resolver, its dispatcher and its tags. */
@Timeout(30)
class OkHttpTest {
  @RegisterExtension final HttpPeer peer = new HttpPeer();
  @RegisterExtension final Caller caller = new Caller();

  /** It passes Contexts on, as applications and tracing agents make their executors do. */
  private final ExecutorService propagating =
      new ThreadPoolExecutor(2, 2, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>()) {
        @Override
        public void execute(Runnable task) {
          super.execute(Context.current().wrap(task));
        }
      };

  @AfterEach
  void stop() {
    propagating.shutdownNow();
  }

  private Request get(String path) {
    return Fetch.okGet(peer.uri(path));
  }

  /** OkHttp looks up no address that is written as numbers. */
  private Request byName() {
    Request request = get("/bytes/1");
    return request.newBuilder().url(request.url().newBuilder().host("localhost").build()).build();
  }

  private static OkHttpClient resolvingWith(Dns resolver) {
    return BudgetOkHttp.wrap(Fetch.STOCK_OK.newBuilder().dns(resolver).build());
  }

  private OkHttpClient oneCallAtATime() {
    Dispatcher dispatcher = new Dispatcher(propagating);
    dispatcher.setMaxRequests(1);
    return BudgetOkHttp.wrap(Fetch.STOCK_OK.newBuilder().dispatcher(dispatcher).build());
  }

  private static Verdict.Stage stageOf(Future<?> call) {
    return Verdict.from(failureOf(call)).orElseThrow().stage();
  }

  @Test
  void aLookupThatHangsEndsWithTheBudgetAndHoldsFewThreads() throws Exception {
    Semaphore lookups = new Semaphore(0);
    CountDownLatch mended = new CountDownLatch(1);
    OkHttpClient client =
        resolvingWith(
            host -> {
              lookups.release();
              Handlers.await(mended);
              return List.of(InetAddress.getLoopbackAddress());
            });
    List<Future<Response>> calls = new ArrayList<>();
    for (int i = 0; i < OkHttpDns.MOST_FOR_ONE_HOST; i++) {
      calls.add(caller.start(client.newCall(byName())::execute));
    }
    lookups.acquire(OkHttpDns.MOST_FOR_ONE_HOST);
    caller.spendAll();
    assertThat(calls).allMatch(call -> stageOf(call) == Verdict.Stage.CONNECTING);

    Future<String> later = caller.start(() -> client.newCall(byName()).execute().body().string());
    assertThat(lookups.tryAcquire(100, TimeUnit.MILLISECONDS)).as("one more lookup").isFalse();
    mended.countDown();
    assertThat(later.get()).isEqualTo("0");
  }

  @Test
  void aHostThatIsUnknownIsNoTimeout() {
    UnknownHostException unknown = new UnknownHostException("no such host");
    OkHttpClient client =
        resolvingWith(
            host -> {
              throw unknown;
            });

    assertThat(failureOf(caller.start(client.newCall(byName())::execute))).isSameAs(unknown);
  }

  @Test
  void aQueuedCallDoesNotTakeTheBudgetOfTheCallBeforeIt() throws Exception {
    OkHttpClient client = oneCallAtATime();
    Future<Response> first = caller.call(() -> Fetch.enqueue(client, get("/hang")));
    peer.next();
    Future<Response> unlimited = Fetch.enqueue(client, get("/bytes/1"));
    caller.spendAll();

    assertThat(stageOf(first)).isEqualTo(Verdict.Stage.WAITING);
    assertThat(unlimited.get().body().string()).isEqualTo("0");
  }

  @Test
  void aCallThatRunsOutInTheQueueIsNeverSent() throws Exception {
    OkHttpClient client = oneCallAtATime();
    Future<Response> unlimited = Fetch.enqueue(client, get("/later"));
    peer.next();
    Future<Response> queued = caller.call(() -> Fetch.enqueue(client, get("/bytes/1")));
    caller.spendAll();
    peer.release.countDown();

    assertThat(unlimited.get().body().string()).isEqualTo("ok");
    assertThat(stageOf(queued)).isEqualTo(Verdict.Stage.NOT_STARTED);
    assertThat(peer.seen).isEmpty();
  }

  @Test
  void aRequestThatIsSentAgainKeepsNothingOfItsEarlierBudget() throws Exception {
    Response earlier = caller.call(Fetch.OK.newCall(get("/bytes/0"))::execute);
    assertThat(peer.next().headers()).containsKey("grpc-timeout");

    Fetch.OK.newCall(earlier.request()).execute().close();

    assertThat(peer.next().headers()).doesNotContainKey("grpc-timeout");
  }

  @Test
  void theInterceptorAloneFindsAnEnqueuedCallsBudgetInItsTagOrElseWarns() throws Exception {
    List<String> log = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger(OkHttpInterceptor.class.getName());
    logger.setLevel(Level.WARNING);
    logger.setFilter(warning -> !log.add(warning.getMessage()));
    OkHttpClient client =
        Fetch.STOCK_OK.newBuilder().addInterceptor(BudgetOkHttp.interceptor()).build();
    Request.Builder request = get("/hang").newBuilder();

    Future<Response> tagged =
        caller.call(
            () -> Fetch.enqueue(client, request.tag(Context.class, Context.current()).build()));
    peer.next();
    caller.spendAll();
    assertThat(stageOf(tagged)).isEqualTo(Verdict.Stage.WAITING);
    assertThat(log).isEmpty();

    caller.call(() -> Fetch.enqueue(client, get("/bytes/0"))).get().close();
    assertThat(log.toString()).contains("has no budget");
  }
}
