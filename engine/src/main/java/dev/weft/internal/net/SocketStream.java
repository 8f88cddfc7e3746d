package dev.weft.internal.net;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;

/** A plain socket as a stream. A read or write is one system call, and nothing is held back. */
public final class SocketStream implements ByteStream {
  private final SocketChannel channel;
  private final InetSocketAddress local;
  private final InetSocketAddress remote;

  /** Takes over a connected socket, makes it non-blocking, and turns Nagle's algorithm off. */
  public SocketStream(SocketChannel channel) throws IOException {
    this.channel = channel;
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    local = (InetSocketAddress) channel.getLocalAddress();
    remote = (InetSocketAddress) channel.getRemoteAddress();
    channel.configureBlocking(false);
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
    return channel.socket().getInputStream().available();
  }

  @Override
  public void probeWhenIdle(Duration idle) {
    int seconds = Math.clamp(idle.toSeconds(), 1, Short.MAX_VALUE);
    try {
      channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, seconds);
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
