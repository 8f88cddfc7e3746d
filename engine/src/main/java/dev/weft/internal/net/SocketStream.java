package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.TcpSocket;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;

/** A plain socket as a stream. A read or write is one system call, and nothing is held back. */
public final class SocketStream implements ByteStream {
  /** A firewall or NAT forgets a connection that carries nothing, so the kernel probes it. */
  private static final int IDLE_SECONDS = 5;

  /** The most that Linux allows. */
  private static final int MOST_PROBES = 127;

  /** The control plane, which can name a culprit, must give up on a peer before the kernel does. */
  private static final int PATIENCE_PER_LIVENESS = 10;

  private final SocketChannel channel;
  private final InetSocketAddress local;
  private final InetSocketAddress remote;

  /** Closing a link asks it, and the JDK's lambda behind it may not be linked in a full heap. */
  private final InputStream input;

  /** Takes over a connected socket, makes it non-blocking, and turns Nagle's algorithm off. */
  public SocketStream(SocketChannel channel) throws IOException {
    this.channel = channel;
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    local = (InetSocketAddress) channel.getLocalAddress();
    remote = (InetSocketAddress) channel.getRemoteAddress();
    input = channel.socket().getInputStream();
    channel.configureBlocking(false);
    keepAlive(IDLE_SECONDS, IDLE_SECONDS, MOST_PROBES);
  }

  @Override
  public int read(ByteBuffer buffer) throws IOException {
    return channel.read(buffer);
  }

  @Override
  public int write(ByteBuffer buffer) throws IOException {
    return channel.write(buffer);
  }

  @Override
  public boolean flush() {
    return true;
  }

  @Override
  public int available() throws IOException {
    return input.available();
  }

  /**
   * BBR spaces packets out to protect a network's queues. Within a host there are none, and it only
   * holds large messages back. Every Linux has Reno, and lets any user choose it.
   */
  @Override
  public void beginData() {
    if (isWithinHost() && HeapReserve.isPlentiful()) {
      try (TcpSocket socket = new TcpSocket(local, remote)) {
        if (socket.congestionControl().startsWith("bbr")) {
          socket.setCongestionControl("reno");
        }
      }
    }
  }

  @Override
  public int adviseStripes() {
    // One connection works on any path, so the question is not worth the last of the heap.
    if (isWithinHost() || !HeapReserve.isPlentiful()) {
      return 1;
    }
    try (TcpSocket socket = new TcpSocket(local, remote)) {
      return StripeAdvice.of(socket.roundTripMicros(), socket.congestionControl());
    }
  }

  private boolean isWithinHost() {
    InetAddress peer = remote.getAddress();
    return peer.isLoopbackAddress() || peer.equals(local.getAddress());
  }

  @Override
  public void probeWhenIdle(Duration liveness) {
    long patience = PATIENCE_PER_LIVENESS * Math.max(1, liveness.toSeconds());
    int idle = Math.clamp(liveness.toSeconds(), 1, IDLE_SECONDS);
    int interval = Math.clamp(Math.ceilDiv(patience, MOST_PROBES), idle, Short.MAX_VALUE);
    keepAlive(idle, interval, Math.clamp(patience / interval, 1, MOST_PROBES));
  }

  private void keepAlive(int idle, int interval, int probes) {
    try {
      channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      // An operator who has tuned the host to probe sooner knows its firewall.
      int sooner = Math.min(idle, channel.getOption(ExtendedSocketOptions.TCP_KEEPIDLE));
      channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, sooner);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, interval);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, probes);
    } catch (IOException | UnsupportedOperationException e) {
      // A broken connection fails its first read, and WEFT_TIMEOUT bounds any other wait.
    }
  }

  @Override
  public void shutdownOutput() throws IOException {
    channel.shutdownOutput();
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  @Override
  public InetSocketAddress localAddress() {
    return local;
  }

  @Override
  public InetSocketAddress remoteAddress() {
    return remote;
  }

  @Override
  public SelectableChannel selectable() {
    return channel;
  }
}
