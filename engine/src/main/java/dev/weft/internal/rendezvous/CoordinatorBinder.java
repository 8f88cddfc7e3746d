package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectAttempt;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gets rank 0 one of the coordinator's ports. An earlier job may still listen there to answer
 * latecomers, and gives the port up when it is asked to.
 */
final class CoordinatorBinder implements ConnectAttempt.Listener {
  static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** A job that has just ended may hold the port a moment longer. */
  private static final int TRIES = 20;

  /** A holder that takes the request and is silent may be a JVM that collects its garbage. */
  private static final int TRIES_WHILE_ASKING = 100;

  private final EventLoop loop;
  private final Credentials credentials;
  private final InetAddress address;
  private final List<Integer> ports;
  private final ConnectAttempt request;
  private boolean asking;
  private int tries;

  CoordinatorBinder(
      EventLoop loop, Credentials credentials, InetAddress address, List<Integer> ports) {
    this.loop = loop;
    this.credentials = credentials;
    this.address = address;
    this.ports = ports;
    request = new ConnectAttempt(loop, this);
  }

  /** The listener, or null if the caller should try again after {@link #PAUSE_NANOS}. */
  @Nullable Acceptor bind() throws IOException {
    String problem = "";
    for (int port : ports) {
      try {
        return new Acceptor(loop, credentials, new InetSocketAddress(address, port));
      } catch (BindException e) {
        problem = MessageFormats.reason(e);
      }
    }
    if (++tries >= (asking ? TRIES_WHILE_ASKING : TRIES)) {
      throw new BindException(
          "it cannot listen on "
              + LocalAddresses.show(new InetSocketAddress(address, ports.getFirst()))
              + (ports.size() > 1 ? " or the ports " + ports.subList(1, ports.size()) : "")
              + (" (" + problem + "); set WEFT_COORDINATOR to a free port, and check that only")
              + " one process is rank 0");
    }
    if (!asking) {
      asking = true;
      InetAddress holder = address.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : address;
      request.start(new InetSocketAddress(holder, ports.get(tries % ports.size())));
    }
    return null;
  }

  void close() {
    request.cancel();
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder greeting) {
    connection.send(Acceptor.askForPort());
  }

  @Override
  public void failed(ConnectAttempt.Setback setback, String reason) {
    asking = false;
  }

  @Override
  public void cannotOpenSocket(ShortageException shortage) {
    asking = false;
  }
}
