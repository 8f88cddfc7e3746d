package dev.weft.internal.control;

import dev.weft.internal.net.EventLoop;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Relays control connections on loopback, and ends some of them halfway through a frame. */
final class CuttingProxy implements AutoCloseable {
  /** No frame of the handshake, and no ping, is this long. */
  static final int LARGE_FRAME = 1024;

  private static final int FRAMES_BETWEEN_CUTS = 7;

  private final InetAddress loopback = InetAddress.getLoopbackAddress();
  private final List<Closeable> open = new CopyOnWriteArrayList<>();
  private final int mostCuts;
  private final boolean reset;
  private int largeFrames;
  private int cuts;

  /** A cut is a reset, or else an orderly end. */
  CuttingProxy(int mostCuts, boolean reset) {
    this.mostCuts = mostCuts;
    this.reset = reset;
  }

  /** Returns a new port that leads to the given one. */
  int relayTo(int port) throws IOException {
    ServerSocket server = new ServerSocket(0, 50, loopback);
    open.add(server);
    Thread.ofPlatform().daemon().start(() -> accept(server, port));
    return server.getLocalPort();
  }

  synchronized int cuts() {
    return cuts;
  }

  private void accept(ServerSocket server, int port) {
    try {
      while (true) {
        Socket near = server.accept();
        open.add(near);
        Socket far = new Socket(loopback, port);
        open.add(far);
        Thread.ofPlatform().daemon().start(() -> relay(near, far));
        Thread.ofPlatform().daemon().start(() -> relay(far, near));
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  private void relay(Socket from, Socket to) {
    try (from;
        to) {
      DataInputStream in = new DataInputStream(from.getInputStream());
      while (true) {
        int length = in.readInt();
        byte[] frame = ByteBuffer.allocate(Integer.BYTES + length).putInt(length).array();
        in.readFully(frame, Integer.BYTES, length);
        if (length >= LARGE_FRAME && isTimeToCut()) {
          to.getOutputStream().write(frame, 0, frame.length / 2);
          to.setSoLinger(reset, 0);
          return;
        }
        to.getOutputStream().write(frame);
      }
    } catch (IOException ended) {
      // The other direction was cut, or a member closed its end.
    }
  }

  private synchronized boolean isTimeToCut() {
    boolean cut = cuts < mostCuts && ++largeFrames % FRAMES_BETWEEN_CUTS == 0;
    cuts += cut ? 1 : 0;
    return cut;
  }

  @Override
  public void close() {
    open.forEach(EventLoop::closeQuietly);
  }
}
