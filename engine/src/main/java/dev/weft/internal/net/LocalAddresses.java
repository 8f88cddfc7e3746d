package dev.weft.internal.net;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.channels.DatagramChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Tells this host's name, interfaces and addresses. */
public final class LocalAddresses {
  private LocalAddresses() {}

  public static InetAddress wildcard() {
    return new InetSocketAddress(0).getAddress();
  }

  /** The address itself, or the wildcard if it is not this host's own, as behind NAT. */
  public static InetAddress bindable(InetAddress address) {
    try {
      boolean own =
          address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
      return own ? address : wildcard();
    } catch (SocketException e) {
      return wildcard();
    }
  }

  /** Where a listener must bind to be reached at all of these addresses. */
  public static InetAddress bindable(List<InetAddress> addresses) {
    return addresses.size() == 1 ? bindable(addresses.getFirst()) : wildcard();
  }

  /** This host's name, without asking DNS where that can be avoided. */
  public static String hostName() {
    try {
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      return Files.isReadable(kernel)
          ? Files.readAllLines(kernel).getFirst().strip()
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException e) {
      return "localhost";
    }
  }

  public static String show(InetSocketAddress address) {
    InetAddress known = address.getAddress();
    String host = known == null ? address.getHostString() : known.getHostAddress();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  /** An address, and the one from which this host would connect to it. No packet is sent. */
  public static String showWithSource(InetSocketAddress address) {
    try (DatagramChannel socket = DatagramChannel.open()) {
      InetSocketAddress source = (InetSocketAddress) socket.connect(address).getLocalAddress();
      return show(address) + " from " + source.getAddress().getHostAddress();
    } catch (IOException | UnsupportedAddressTypeException noRoute) {
      return show(address);
    }
  }

  /** The interfaces that have an address and are up, or else down, in the kernel's order. */
  public static List<NetworkInterface> interfaces(boolean up) {
    List<NetworkInterface> found = new ArrayList<>();
    try {
      for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
        if (each.isUp() == up && !addressesOf(each).isEmpty()) {
          found.add(each);
        }
      }
    } catch (SocketException e) {
      return found;
    }
    found.sort(Comparator.comparingInt(NetworkInterface::getIndex));
    return found;
  }

  /** Whether Linux has an interface of this name, even one that is down or has no address yet. */
  public static boolean hasInterface(String name) {
    try {
      return Files.readAllLines(Path.of("/proc/thread-self/net/dev")).stream()
          .anyMatch(line -> line.strip().startsWith(name + ":"));
    } catch (IOException e) {
      return false;
    }
  }

  /** All but those that are link-local in IPv6, which mean nothing without a peer's interface. */
  public static List<InetAddress> addressesOf(NetworkInterface networkInterface) {
    List<InetAddress> usable = new ArrayList<>();
    for (InetAddress address : Collections.list(networkInterface.getInetAddresses())) {
      if (address instanceof Inet4Address || !address.isLinkLocalAddress()) {
        usable.add(address);
      }
    }
    return usable;
  }
}
