package dev.weft.cli.launch;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;

/**
 * A loopback port that is kept for rank 0.
 *
 * <p>Linux gives a bound port to nobody who asks for any free one, yet lets a second socket with
 * SO_REUSEADDR listen on it while the first does not. Other systems refuse the second socket, so
 * there the port is let go at once.
 */
public final class CoordinatorPort implements Closeable {
  private final Socket holder = new Socket(Proxy.NO_PROXY);
  private final String address;

  /** Reserves a port. */
  public CoordinatorPort() throws IOException {
    holder.setReuseAddress(true);
    holder.bind(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0));
    address = "127.0.0.1:" + holder.getLocalPort();
    if (!"Linux".equals(System.getProperty("os.name"))) {
      holder.close();
    }
  }

  /** The value for WEFT_COORDINATOR. */
  public String address() {
    return address;
  }

  @Override
  public void close() throws IOException {
    holder.close();
  }
}
