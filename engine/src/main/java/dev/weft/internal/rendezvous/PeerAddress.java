package dev.weft.internal.rendezvous;

import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.text.MessageFormats;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/**
 * Where a member accepts connections.
 *
 * @param sockets its addresses, the best first, all with one port. During the rendezvous, the
 *     wildcard address means that the member runs on the coordinator's host, however the reader
 *     reaches that host
 * @param host the name of its host, for messages
 */
public record PeerAddress(List<InetSocketAddress> sockets, String host) {
  /** As many as fit into a side channel's message. */
  public static final int MOST_ADDRESSES = 8;

  /** Enough for any Linux host name. */
  private static final int HOST_CHARS = 64;

  public static PeerAddress mine(List<InetAddress> addresses, int port) {
    String host = LocalAddresses.hostName();
    return at(addresses, port, host.substring(0, Math.min(host.length(), HOST_CHARS)));
  }

  private static PeerAddress at(List<InetAddress> addresses, int port, String host) {
    List<InetSocketAddress> sockets = new ArrayList<>();
    for (InetAddress address : addresses) {
      sockets.add(new InetSocketAddress(address, port));
    }
    return new PeerAddress(List.copyOf(sockets), host);
  }

  /** The best of the addresses. */
  public InetSocketAddress socket() {
    return sockets.getFirst();
  }

  public MessageEncoder encode(MessageEncoder out) {
    out.putInt(sockets.size() - 1);
    for (InetSocketAddress socket : sockets) {
      out.putBytes(socket.getAddress().getAddress());
    }
    return out.putInt(socket().getPort()).putText(host);
  }

  public static PeerAddress decode(MessageDecoder in) {
    try {
      List<InetAddress> addresses = new ArrayList<>();
      for (int more = in.getBelow(MOST_ADDRESSES); more >= 0; more--) {
        addresses.add(InetAddress.getByAddress(in.getBytes()));
      }
      int port = in.getBelow(1 << 16);
      String host = in.getText();
      if (host.length() > HOST_CHARS) {
        throw new MessageDecoder.MalformedException("a host name is too long");
      }
      return at(addresses, port, MessageFormats.printable(host));
    } catch (UnknownHostException e) {
      throw new MessageDecoder.MalformedException("an address is neither IPv4 nor IPv6");
    }
  }

  /** This address as seen by a rank that reached the coordinator at the given address. */
  PeerAddress seenVia(InetAddress coordinator) {
    return socket().getAddress().isAnyLocalAddress()
        ? at(List.of(coordinator), socket().getPort(), host)
        : this;
  }
}
