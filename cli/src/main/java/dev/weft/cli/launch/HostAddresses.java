package dev.weft.cli.launch;

import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tells which listed host is this one, and at which address the others can reach the first. */
final class HostAddresses {
  private HostAddresses() {}

  /** Whether the host's ranks can start without ssh. A user or a port asks for ssh. */
  static boolean isThisHost(HostEntry host) {
    if (!host.user().isEmpty() || host.port() != 0) {
      return false;
    }
    if (host.name().equalsIgnoreCase(ownName())) {
      return true;
    }
    try {
      return isOwn(InetAddress.getByName(host.name()));
    } catch (IOException e) {
      return false; // It may be an alias that only ssh knows.
    }
  }

  /**
   * The host part of WEFT_COORDINATOR. A listed name may be an alias of ssh's, or lead to loopback
   * on its own host, so an address that has just carried a connection is preferred to it.
   *
   * @param routes how ssh reached each host, in the order of the hosts
   */
  static String ofCoordinator(List<HostList.Allotment> hosts, List<AgentProtocol.Ready> routes) {
    if (hosts.size() == 1) {
      return "127.0.0.1";
    }
    HostList.Allotment first = hosts.getFirst();
    if (first.local()) {
      for (AgentProtocol.Ready route : routes.subList(1, routes.size())) {
        // Behind a jump host or NAT, the client's address is another machine's.
        InetAddress client = routable(route.client());
        if (client != null && isOwn(client)) {
          return bracketed(route.client());
        }
      }
    } else if (routable(routes.getFirst().server()) != null) {
      return bracketed(routes.getFirst().server());
    }
    String name = first.host().name();
    boolean onlyHere = name.equalsIgnoreCase("localhost") || name.matches("127\\.[\\d.]+|::1");
    return first.local() && onlyHere ? ownName() : bracketed(name);
  }

  private static @Nullable InetAddress routable(String literal) {
    try {
      InetAddress address = InetAddress.ofLiteral(literal);
      return address.isLoopbackAddress() || address.isLinkLocalAddress() ? null : address;
    } catch (IllegalArgumentException e) {
      return null; // The host was not reached over IP, or its server does not say how.
    }
  }

  private static boolean isOwn(InetAddress address) {
    try {
      return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
    } catch (IOException e) {
      return false;
    }
  }

  private static String bracketed(String host) {
    return host.contains(":") ? "[" + host + "]" : host;
  }

  /** The JDK gives the name only if it resolves. */
  private static String ownName() {
    try {
      Path name = Path.of("/proc/sys/kernel/hostname");
      return Files.isReadable(name)
          ? Files.readAllLines(name).getFirst()
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException e) {
      return "localhost";
    }
  }
}
