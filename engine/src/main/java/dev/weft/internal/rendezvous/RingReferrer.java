package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tells a ring neighbour where the coordinator is, because a host file may list only a rank's two
 * neighbours. It listens at this rank's port of that file while the job forms.
 */
final class RingReferrer implements FramedSocket.Handler {
  private final Acceptor acceptor;
  private byte[] referral = {};

  RingReferrer(Rendezvous rendezvous, int port) throws IOException {
    InetSocketAddress address = new InetSocketAddress(LocalAddresses.wildcard(), port);
    try {
      acceptor = new Acceptor(rendezvous.loop, rendezvous.setup.credentials(), address);
    } catch (IOException e) {
      throw new IOException("it cannot listen on its port " + port + " of MLX_HOSTFILE: " + e, e);
    }
    acceptor.greetWith(new Greeting(RendezvousAddress.At.NAMED_PORT, 0));
    acceptor.open(this::refer, rendezvous::failForShortage);
  }

  /** The next stop on the way to the coordinator, which may be another rank that refers. */
  void referTo(InetSocketAddress next) {
    InetAddress host =
        next.getAddress().isLoopbackAddress() ? LocalAddresses.wildcard() : next.getAddress();
    MessageEncoder frame = new MessageEncoder().putByte(Rendezvous.REFERRAL);
    referral = PeerAddress.mine(List.of(host), next.getPort()).encode(frame).toBytes();
  }

  void close() {
    acceptor.close();
  }

  private void refer(Acceptor.Incoming incoming) {
    incoming.admit().handOver(this);
  }

  /** Answers the neighbour's registration, so that the answer cannot be lost to a reset. */
  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    connection.send(referral);
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {}
}
