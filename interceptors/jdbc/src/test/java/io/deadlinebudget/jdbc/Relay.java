package io.deadlinebudget.jdbc;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Stands before a database on loopback, and can hold back its traffic as a dead network does. */
final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final List<CountDownLatch> held = new CopyOnWriteArrayList<>();
  private boolean silent;

  Relay(int databasePort) throws IOException {
    threads.execute(() -> accept(databasePort));
  }

  int port() {
    return listener.getLocalPort();
  }

  int accepted() {
    return sockets.size() / 2;
  }

  synchronized void goSilent() {
    silent = true;
  }

  synchronized void resume() {
    silent = false;
    held.forEach(CountDownLatch::countDown);
  }

  /** Returns how many messages have been held back so far. */
  int held() {
    return held.size();
  }

  void releaseOldest() {
    held.get(0).countDown();
  }

  /** Waits until somebody has sent something into the silence. */
  void awaitHeldTraffic() throws Exception {
    Requests.until(() -> held() > 0);
  }

  private synchronized CountDownLatch gate() {
    CountDownLatch gate = new CountDownLatch(silent ? 1 : 0);
    if (silent) {
      held.add(gate);
    }
    return gate;
  }

  private void accept(int databasePort) {
    try {
      while (true) {
        Socket client = listener.accept();
        Socket database = new Socket(InetAddress.getLoopbackAddress(), databasePort);
        sockets.addAll(List.of(client, database));
        threads.execute(() -> copy(client, database));
        threads.execute(() -> copy(database, client));
      }
    } catch (IOException expected) {
      // The relay has been closed.
    }
  }

  private void copy(Socket from, Socket to) {
    byte[] buffer = new byte[8192];
    try (to) {
      to.setTcpNoDelay(true);
      for (int read; (read = from.getInputStream().read(buffer)) >= 0; ) {
        gate().await();
        to.getOutputStream().write(buffer, 0, read);
      }
    } catch (IOException | InterruptedException expected) {
      // One side has hung up.
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdownNow();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
