package dev.weft.internal.rendezvous;

import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.text.MessageFormats;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/**
 * Where a member accepts connections.
 *
 * @param socket its address and port. During the rendezvous, the wildcard address means that the
 *     member runs on the coordinator's host, however the reader reaches that host
 * @param host the name of its host, for messages
 */
public record PeerAddress(InetSocketAddress socket, String host) {
  /** Enough for any Linux host name. */
  private static final int HOST_CHARS = 64;

  public static PeerAddress mine(InetAddress address, int port) {
    String host = LocalAddresses.hostName();
    return new PeerAddress(
        new InetSocketAddress(address, port),
        host.substring(0, Math.min(host.length(), HOST_CHARS)));
  }

  public MessageEncoder encode(MessageEncoder out) {
    return out.putBytes(socket.getAddress().getAddress()).putInt(socket.getPort()).putText(host);
  }

  public static PeerAddress decode(MessageDecoder in) {
    try {
      InetAddress address = InetAddress.getByAddress(in.getBytes());
      int port = in.getBelow(1 << 16);
      String host = in.getText();
      if (host.length() > HOST_CHARS) {
        throw new MessageDecoder.MalformedException("a host name is too long");
      }
      return new PeerAddress(new InetSocketAddress(address, port), MessageFormats.printable(host));
    } catch (UnknownHostException e) {
      throw new MessageDecoder.MalformedException("an address is neither IPv4 nor IPv6");
    }
  }

  /** This address as seen by a rank that reached the coordinator at the given address. */
  PeerAddress seenVia(InetAddress coordinator) {
    return socket.getAddress().isAnyLocalAddress()
        ? new PeerAddress(new InetSocketAddress(coordinator, socket.getPort()), host)
        : this;
  }
}
