package dev.weft.internal.rendezvous;

import dev.weft.internal.config.AddressSettings;
import dev.weft.internal.config.SettingText;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.text.MessageFormats;
import java.lang.System.Logger.Level;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Chooses the addresses that a rank advertises, the best first. */
public final class OwnAddresses {
  /** Interfaces that lead only to this host's containers and virtual machines. */
  private static final List<String> BRIDGES = List.of("docker", "br-", "virbr", "cni", "podman");

  private static final Duration POLL = Duration.ofMillis(100);

  private OwnAddresses() {}

  /**
   * What {@code WEFT_ADDRESS} or {@code WEFT_INTERFACE} asks for, which is empty if the choice is
   * Weft's. It waits for a name that is not known yet, and for an interface's first address.
   */
  public static List<InetAddress> chosen(AddressSettings settings, Duration limit)
      throws InterruptedException {
    SettingText address = settings.address();
    SettingText name = settings.networkInterface();
    if (address != null) {
      return await(() -> ofHost(address), address, "a name that is known", limit);
    }
    return name == null
        ? List.of()
        : await(() -> ofInterface(name), name, "an interface that is up", limit);
  }

  private static List<InetAddress> await(
      Supplier<@Nullable List<InetAddress>> source,
      SettingText setting,
      String expected,
      Duration limit)
      throws InterruptedException {
    long start = System.nanoTime();
    List<InetAddress> found = source.get();
    if (found == null) {
      EventLoop.log(
          Level.WARNING,
          ("Weft waits up to " + MessageFormats.time(limit) + " for " + setting.variable())
              + (", \"" + setting.text() + "\", to have an address"));
    }
    for (; found == null; found = source.get()) {
      if (System.nanoTime() - start > limit.toNanos()) {
        throw setting.invalid(
            expected + "; this one had no address for " + MessageFormats.time(limit));
      }
      Thread.sleep(POLL);
    }
    return found;
  }

  private static @Nullable List<InetAddress> ofHost(SettingText setting) {
    String host = setting.text();
    List<InetAddress> all;
    try {
      all = List.of(InetAddress.getAllByName(host));
    } catch (UnknownHostException e) {
      if (HostNames.isLiteral(host) || !HostNames.isWellFormed(host)) {
        throw setting.invalid("an address, without a port, or a known name");
      }
      return null;
    }
    if (all.stream().anyMatch(each -> each.isAnyLocalAddress() || each.isMulticastAddress())) {
      throw setting.invalid("an address at which peers can reach this host");
    }
    List<InetAddress> usable = forPeers(host, all);
    if (usable.isEmpty()) {
      EventLoop.log(
          Level.INFO,
          (setting.variable() + " names " + host + ", which here leads to the loopback address ")
              + (all.getFirst().getHostAddress() + ", so Weft chooses this rank's address"));
    }
    return usable;
  }

  /** The addresses of the hosts that a launcher has named as this rank's, as far as known. */
  static List<InetAddress> listed(List<String> hosts) {
    List<InetAddress> all = new ArrayList<>();
    for (String host : hosts) {
      try {
        all.addAll(forPeers(host, List.of(InetAddress.getAllByName(host))));
      } catch (UnknownHostException e) {
        // The address from which the rank reaches the coordinator serves in its place.
      }
    }
    return all;
  }

  /** The addresses of a host, less those that a name has on its own host alone. */
  private static List<InetAddress> forPeers(String host, List<InetAddress> all) {
    if (HostNames.isLiteral(host)) {
      return all.getFirst().isAnyLocalAddress() ? List.of() : List.of(all.getFirst());
    }
    List<InetAddress> usable = new ArrayList<>();
    for (InetAddress address : all) {
      boolean scoped = address.isLinkLocalAddress() && !(address instanceof Inet4Address);
      if (!address.isLoopbackAddress() && !scoped) {
        usable.add(address);
      }
    }
    return best(usable);
  }

  private static @Nullable List<InetAddress> ofInterface(SettingText name) {
    List<String> usable = new ArrayList<>();
    for (NetworkInterface candidate : LocalAddresses.interfaces(true)) {
      if (candidate.getName().equals(name.text())) {
        // One only, so that the rank listens on no other interface.
        return best(LocalAddresses.addressesOf(candidate)).subList(0, 1);
      }
      usable.add(candidate.getName());
    }
    if (LocalAddresses.hasInterface(name.text())) {
      return null;
    }
    throw name.invalid("an interface that is up and has an address: " + String.join(", ", usable));
  }

  /**
   * The addresses for a peer on any host, of a listener on all interfaces.
   *
   * @param proven those at which it has been reached
   */
  public static List<InetAddress> ofAllInterfaces(Collection<InetAddress> proven) {
    List<InetAddress> all = new ArrayList<>(proven);
    all.addAll(guess());
    return all.stream().distinct().limit(PeerAddress.MOST_ADDRESSES).toList();
  }

  /** The addresses that peers might reach, where no coordinator shows the way. */
  static List<InetAddress> guess() {
    // A link that is down may be about to come up. Asking first misses none that does meanwhile.
    List<InetAddress> down = ofInterfaces(false, false);
    List<InetAddress> found = ofInterfaces(true, false);
    if (found.isEmpty()) {
      found.addAll(ofInterfaces(true, true));
    }
    if (found.isEmpty()) {
      found.add(InetAddress.getLoopbackAddress());
    }
    found.addAll(down);
    return best(found);
  }

  private static List<InetAddress> ofInterfaces(boolean up, boolean bridges) {
    List<InetAddress> found = new ArrayList<>();
    for (NetworkInterface candidate : LocalAddresses.interfaces(up)) {
      if (BRIDGES.stream().anyMatch(candidate.getName()::startsWith) == bridges) {
        found.addAll(LocalAddresses.addressesOf(candidate));
      }
    }
    found.removeIf(InetAddress::isLoopbackAddress);
    return found;
  }

  /** A link-local address comes last: it often leads only to the host's management controller. */
  private static List<InetAddress> best(List<InetAddress> addresses) {
    return addresses.stream()
        .distinct()
        .sorted(
            Comparator.comparing(InetAddress::isLinkLocalAddress)
                .thenComparing(address -> !(address instanceof Inet4Address)))
        .limit(PeerAddress.MOST_ADDRESSES)
        .toList();
  }
}
