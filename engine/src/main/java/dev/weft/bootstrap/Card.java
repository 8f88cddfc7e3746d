package dev.weft.bootstrap;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/**
 * Where a rank listens.
 *
 * @param address its door; the wildcard stands for the coordinator's host
 * @param host the name of its host
 */
record Card(InetSocketAddress address, String host) {
  /** Enough for any Linux host name. */
  private static final int HOST_CHARS = 64;

  static Card mine(InetAddress address, int port) {
    String host = Addresses.hostName();
    return new Card(
        new InetSocketAddress(address, port),
        host.substring(0, Math.min(host.length(), HOST_CHARS)));
  }

  Encoder encode(Encoder out) {
    return out.putBytes(address.getAddress().getAddress()).putInt(address.getPort()).putText(host);
  }

  static Card decode(Decoder in) {
    try {
      InetAddress address = InetAddress.getByAddress(in.getBytes());
      int port = in.getBelow(1 << 16);
      String host = in.getText();
      if (host.length() > HOST_CHARS) {
        throw new Decoder.MalformedException("a host name is too long");
      }
      return new Card(new InetSocketAddress(address, port), Words.printable(host));
    } catch (UnknownHostException e) {
      throw new Decoder.MalformedException("an address is neither IPv4 nor IPv6");
    }
  }

  /** This card as seen by a rank that reached the coordinator at the given address. */
  Card seenVia(InetAddress coordinator) {
    return address.getAddress().isAnyLocalAddress()
        ? new Card(new InetSocketAddress(coordinator, address.getPort()), host)
        : this;
  }
}
