package dev.weft.cli.launch;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;

/**
 * Reserves a loopback port until rank 0 listens on it.
 *
 * <p>The launcher binds the port and does not listen. Linux then hands the port to no process that
 * asks for any free one, yet lets rank 0 listen on it with SO_REUSEADDR. Other systems would refuse
 * rank 0, so there the port is released at once.
 */
final class CoordinatorPort implements Closeable {
  private final Socket holder = new Socket(Proxy.NO_PROXY);
  private final String address;

  /** Reserves a port. */
  CoordinatorPort() throws IOException {
    holder.setReuseAddress(true);
    holder.bind(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0));
    address = "127.0.0.1:" + holder.getLocalPort();
    if (!"Linux".equals(System.getProperty("os.name"))) {
      holder.close();
    }
  }

  /** The value for WEFT_COORDINATOR. */
  String address() {
    return address;
  }

  @Override
  public void close() throws IOException {
    holder.close();
  }
}
