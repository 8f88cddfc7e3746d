package dev.weft.internal.control;

import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;

/**
 * A loopback port for a coordinator that nobody else can take meanwhile. Linux gives a bound port
 * to no other program, yet lets a listener share it as long as the first socket does not listen.
 */
public final class ReservedPort implements AutoCloseable {
  private final SocketChannel holder;
  private final InetSocketAddress address;

  public ReservedPort() {
    this("127.0.0.1");
  }

  public ReservedPort(String host) {
    try {
      holder = SocketChannel.open();
      holder.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      holder.bind(new InetSocketAddress(host, 0));
      address = new InetSocketAddress(host, holder.socket().getLocalPort());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public InetSocketAddress address() {
    return address;
  }

  /** The value for {@code WEFT_COORDINATOR}. */
  public String coordinator() {
    return LocalAddresses.show(address);
  }

  @Override
  public void close() {
    EventLoop.closeQuietly(holder);
  }
}
