package io.deadlinebudget.demo.faults;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Passes TCP connections on to a server on loopback, and can drop them all. Thread-safe. */
public final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
  private final Queue<Closeable> sockets = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  /** Starts to accept connections for {@code server}. */
  public Relay(InetSocketAddress server) throws IOException {
    threads.execute(() -> accept(server));
  }

  public InetSocketAddress address() {
    return new InetSocketAddress(listener.getInetAddress(), listener.getLocalPort());
  }

  /** Drops the open connections with no word to either end, as a failing network does. */
  public void cut() {
    List<Closeable> open = List.copyOf(sockets);
    sockets.removeAll(open);
    for (Closeable socket : open) {
      try {
        socket.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  @Override
  public void close() {
    sockets.add(listener);
    cut();
    threads.shutdown();
  }

  private void accept(InetSocketAddress server) {
    try {
      while (true) {
        Socket caller = listener.accept();
        Socket callee = new Socket(server.getAddress(), server.getPort());
        sockets.addAll(List.of(caller, callee));
        threads.execute(() -> copy(caller, callee));
        threads.execute(() -> copy(callee, caller));
      }
    } catch (IOException closed) {
      // Closing the listener is how the relay stops.
    }
  }

  private static void copy(Socket from, Socket to) {
    try (to) {
      to.setTcpNoDelay(true);
      from.getInputStream().transferTo(to.getOutputStream());
    } catch (IOException dropped) {
      // The other end has gone, and closing this one passes that on.
    }
  }
}
