package dev.weft.internal.control;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.Proc;
import dev.weft.internal.rendezvous.PeerAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Asks this host's kernel whether a peer has ended. No packet is involved, so no firewall can forge
 * the answer. Any thread may ask.
 */
public sealed interface LocalProcessProbe {
  /** The service under which each member publishes {@link #describeSelf}. */
  String SERVICE = "process";

  /** False when in doubt. */
  boolean hasEnded();

  /** Whether it has not even begun to end. False when in doubt. */
  default boolean isRunning() {
    return false;
  }

  /** Whether it has ended, and the kernel has closed its sockets too. False when in doubt. */
  default boolean hasClosedSockets() {
    return hasEnded();
  }

  /** What other ranks need to probe this one. */
  static byte[] describeSelf() {
    String bootId = Proc.bootId();
    String kernel = bootId.isEmpty() ? LocalAddresses.hostName() : bootId;
    long pid = Proc.pid();
    return new MessageEncoder()
        .putText(kernel + Proc.namespace("net"))
        .putText(kernel + Proc.namespace("pid"))
        .putLong(pid)
        .putLong(Proc.startTime(pid))
        .toBytes();
  }

  /**
   * A probe for a peer that is running now, or null if this kernel cannot see it. Seeing it once
   * rules out clones of a virtual machine, whose descriptions are equal, and hidden processes.
   */
  static @Nullable LocalProcessProbe of(
      byte[] ownDescription, byte[] peerDescription, PeerAddress peerAddress) {
    MessageDecoder own = new MessageDecoder(ownDescription);
    MessageDecoder peer = new MessageDecoder(peerDescription);
    boolean sameNetwork = own.getText().equals(peer.getText());
    boolean sameProcesses = own.getText().equals(peer.getText());
    if (sameNetwork) {
      InetSocketAddress address = peerAddress.socket();
      LocalProcessProbe port =
          new ByPort(
              new InetSocketAddress(
                  LocalAddresses.bindable(address.getAddress()), address.getPort()));
      if (!port.hasEnded()) {
        return port;
      }
    }
    ByProcess process = new ByProcess(peer.getLong(), peer.getLong());
    return sameProcesses && process.started >= 0 && process.isRunning() ? process : null;
  }

  /**
   * Whether a peer that this rank never saw running was on this host, and has ended. Its addresses
   * must be this host's, which rules out clones of a virtual machine. Its host's name takes the
   * place of the kernel's id if the host has booted since. False when in doubt.
   */
  static boolean hasEndedHere(byte[] peerDescription, PeerAddress peerAddress) {
    MessageDecoder own = new MessageDecoder(describeSelf());
    MessageDecoder peer = new MessageDecoder(peerDescription);
    String peerNetwork = peer.getText();
    boolean sameNetwork = own.getText().equals(peerNetwork);
    boolean sameProcesses = own.getText().equals(peer.getText());
    boolean hasBooted =
        !peerNetwork.startsWith(Proc.bootId())
            && peerAddress.host().equals(LocalAddresses.hostName());
    ByProcess process = new ByProcess(peer.getLong(), peer.getLong());
    return (sameNetwork || hasBooted)
        && peerAddress.sockets().stream()
            .map(InetSocketAddress::getAddress)
            .allMatch(address -> LocalAddresses.bindable(address).equals(address))
        && (hasBooted
            || (sameProcesses && process.started >= 0 && process.hasEnded())
            || new ByPort(peerAddress.socket()).hasEnded());
  }

  /**
   * A rank listens until it ends, and only then can its port be bound.
   *
   * @param address where it listens
   */
  record ByPort(InetSocketAddress address) implements LocalProcessProbe {
    @Override
    public boolean hasEnded() {
      return Acceptor.isFree(address);
    }
  }

  /**
   * For a peer in another network namespace.
   *
   * @param pid its process
   * @param started tells it from a later process with that number
   */
  record ByProcess(long pid, long started) implements LocalProcessProbe {
    @Override
    public boolean hasEnded() {
      long found = Proc.startTime(pid);
      return found != Proc.UNKNOWN && found != started;
    }

    @Override
    public boolean isRunning() {
      return Proc.startTime(pid) == started;
    }

    @Override
    public boolean hasClosedSockets() {
      return hasEnded() && !Proc.isBeingTornDown(pid);
    }
  }
}
