package dev.weft.internal.net;

import java.net.InetSocketAddress;
import java.util.List;

/**
 * The addresses at which a member may be reached, and after the first contact the one that works.
 * Keeping to that one makes a later failure to connect mean the same as with a single address.
 */
public final class Route {
  final long member;
  private volatile List<InetSocketAddress> addresses;

  public Route(long member, List<InetSocketAddress> addresses) {
    this.member = member;
    this.addresses = addresses;
  }

  public static Route to(InetSocketAddress address) {
    return new Route(0, List.of(address));
  }

  public List<InetSocketAddress> addresses() {
    return addresses;
  }

  void settle(InetSocketAddress address) {
    addresses = List.of(address);
  }
}
