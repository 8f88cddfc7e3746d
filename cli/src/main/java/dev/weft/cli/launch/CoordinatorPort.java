package dev.weft.cli.launch;

import dev.weft.internal.config.PortRange;
import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import org.jspecify.annotations.Nullable;

/**
 * Reserves a port until rank 0 listens on it.
 *
 * <p>The launcher binds the port and does not listen. Linux then hands the port to no process that
 * asks for any free one, yet lets rank 0 listen on it with SO_REUSEADDR. Other systems would refuse
 * rank 0, so there the port is released at once.
 */
final class CoordinatorPort implements Closeable {
  private final Socket holder = new Socket(Proxy.NO_PROXY);
  private final int number;

  private CoordinatorPort(InetSocketAddress address) throws IOException {
    try {
      holder.setReuseAddress(true);
      holder.bind(address);
    } catch (IOException e) {
      holder.close();
      throw e;
    }
    number = holder.getLocalPort();
    if (!"Linux".equals(System.getProperty("os.name"))) {
      holder.close();
    }
  }

  /** Reserves a port of 127.0.0.1. */
  static CoordinatorPort onLoopback() throws IOException {
    return new CoordinatorPort(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
  }

  /** Reserves a port that the firewall admits, if a range says which those are. */
  static CoordinatorPort onAllInterfaces(@Nullable PortRange range) throws IOException {
    // Launchers that start together should not both take the first.
    long from = ProcessHandle.current().pid();
    for (int step = 0; range != null && step < range.size(); step++) {
      try {
        return new CoordinatorPort(new InetSocketAddress(range.port(from + step)));
      } catch (BindException taken) {
        // If all are, the ranks say so when they need theirs.
      }
    }
    return new CoordinatorPort(new InetSocketAddress(0));
  }

  int number() {
    return number;
  }

  @Override
  public void close() throws IOException {
    holder.close();
  }
}
