package io.deadlinebudget.retry;

import io.grpc.Server;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A port on loopback that passes connections on to a server, and can cut and refuse them. */
final class Relay {
  private final InetSocketAddress server;
  private final Queue<Socket> sockets = new ConcurrentLinkedQueue<>();
  private InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
  private ServerSocket listener;
  private Thread acceptor;

  private interface Io {
    void run() throws IOException;
  }

  Relay(Server server) {
    this.server = (InetSocketAddress) server.getListenSockets().get(0);
    up();
  }

  InetSocketAddress address() {
    return address;
  }

  /** Accepts connections, on the same port each time. */
  void up() {
    try {
      listener = new ServerSocket();
      listener.setReuseAddress(true);
      listener.bind(address);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    address = (InetSocketAddress) listener.getLocalSocketAddress();
    ServerSocket bound = listener;
    acceptor = inBackground(() -> accept(bound));
  }

  /** Closes the open connections, with no GOAWAY. */
  void cut() {
    List<Socket> open = List.copyOf(sockets);
    sockets.removeAll(open);
    open.forEach(socket -> untilClosed(socket::close));
  }

  /** Cuts the open connections, and refuses new ones. */
  void down() {
    untilClosed(listener::close);
    try {
      // The port goes on listening until the thread that waits on it has woken.
      acceptor.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    cut();
  }

  private void accept(ServerSocket bound) throws IOException {
    while (true) {
      Socket near = bound.accept();
      Socket far = new Socket(server.getAddress(), server.getPort());
      sockets.addAll(List.of(near, far));
      inBackground(() -> pass(near, far));
      inBackground(() -> pass(far, near));
    }
  }

  private static void pass(Socket from, Socket to) throws IOException {
    try (to) {
      to.setTcpNoDelay(true);
      from.getInputStream().transferTo(to.getOutputStream());
    }
  }

  private static Thread inBackground(Io task) {
    Thread thread = new Thread(() -> untilClosed(task), "relay");
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private static void untilClosed(Io task) {
    try {
      task.run();
    } catch (IOException closed) {
      // A closed socket is how each of the relay's tasks ends.
    }
  }
}
