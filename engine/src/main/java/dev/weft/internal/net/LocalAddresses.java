package dev.weft.internal.net;

import dev.weft.internal.config.AddressSettings;
import dev.weft.internal.config.SettingText;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds this rank's address and name. */
public final class LocalAddresses {
  /** Interfaces that lead only to this host's containers and virtual machines. */
  private static final List<String> BRIDGES = List.of("docker", "br-", "virbr", "cni", "podman");

  private LocalAddresses() {}

  /** What {@code WEFT_ADDRESS} or {@code WEFT_INTERFACE} asks for, or null. */
  public static @Nullable InetAddress chosen(AddressSettings settings) {
    SettingText address = settings.address();
    if (address != null) {
      try {
        InetAddress resolved = InetAddress.getByName(address.text());
        if (!resolved.isAnyLocalAddress() && !resolved.isMulticastAddress()) {
          return resolved;
        }
      } catch (UnknownHostException e) {
        throw address.invalid("an address, without a port, or a known name");
      }
      throw address.invalid("an address at which peers can reach this host");
    }
    SettingText name = settings.networkInterface();
    if (name == null) {
      return null;
    }
    List<String> usable = new ArrayList<>();
    for (NetworkInterface candidate : interfaces()) {
      InetAddress best = addressOf(candidate);
      if (best != null && candidate.getName().equals(name.text())) {
        return best;
      } else if (best != null) {
        usable.add(candidate.getName());
      }
    }
    throw name.invalid("an interface that is up and has an address: " + String.join(", ", usable));
  }

  /** The likeliest address for peers to reach, where no coordinator shows the way. */
  public static InetAddress guess() {
    InetAddress bridge = null;
    for (NetworkInterface candidate : interfaces()) {
      InetAddress address = addressOf(candidate);
      if (address != null && !address.isLoopbackAddress()) {
        if (BRIDGES.stream().noneMatch(candidate.getName()::startsWith)) {
          return address;
        }
        bridge = address;
      }
    }
    return bridge == null ? InetAddress.getLoopbackAddress() : bridge;
  }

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
    String host = address.getHostString();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  private static List<NetworkInterface> interfaces() {
    List<NetworkInterface> up = new ArrayList<>();
    try {
      for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
        if (each.isUp()) {
          up.add(each);
        }
      }
    } catch (SocketException e) {
      return up;
    }
    up.sort(Comparator.comparingInt(NetworkInterface::getIndex));
    return up;
  }

  private static @Nullable InetAddress addressOf(NetworkInterface candidate) {
    InetAddress found = null;
    for (InetAddress address : Collections.list(candidate.getInetAddresses())) {
      if (address instanceof Inet4Address) {
        return address;
      } else if (!address.isLinkLocalAddress()) {
        found = address;
      }
    }
    return found;
  }
}
