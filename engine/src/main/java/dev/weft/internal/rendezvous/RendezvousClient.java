package dev.weft.internal.rendezvous;

import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.ShortageException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The rendezvous as every rank but 0 sees it: it registers its id and address with the coordinator,
 * and waits for the list of members.
 */
final class RendezvousClient extends Rendezvous implements Connector.Outcome, FramedSocket.Handler {
  private static final long LAST_ANSWER_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final long SHORTEST_POLL = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long LONGEST_POLL = TimeUnit.MILLISECONDS.toNanos(250);

  private final long started = System.nanoTime();
  private String where = "";
  private long ownId;
  private @Nullable Connector connector;
  private @Nullable FramedSocket coordinator;
  private @Nullable Acceptor acceptor;

  RendezvousClient(Setup setup) {
    super(setup);
  }

  @Override
  void begin() throws IOException {
    connector = null;
    if (launch.rendezvous() instanceof RendezvousAddress.At at) {
      connect(at.resolve(), at.origin());
    } else if (launch.rendezvous() instanceof RendezvousAddress.OnThisHost local) {
      PortFile file = new PortFile(local.key());
      int port = file.read();
      if (port == 0) {
        where = file.pattern();
        pollAgain();
      } else {
        connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), file.pattern());
      }
    }
  }

  private void pollAgain() {
    long pause = Math.clamp((System.nanoTime() - started) / 32, SHORTEST_POLL, LONGEST_POLL);
    loop.after(pause, () -> step(this::begin));
  }

  private void connect(InetSocketAddress address, String origin) {
    where = LocalAddresses.show(address) + " (from " + origin + ")";
    ConnectRequest request =
        new ConnectRequest.ToJoin(launch.rank(), launch.size(), launch.attempt());
    connector = new Connector(loop, setup.token(), address, request, this);
  }

  @Override
  public boolean nothingListens() {
    if (launch.rendezvous() instanceof RendezvousAddress.At) {
      return true;
    }
    pollAgain();
    return false;
  }

  @Override
  public boolean cannotOpenSocket(ShortageException shortage) {
    failForShortage(shortage);
    return false;
  }

  @Override
  public void refused(String reason) {
    fail(
        new WeftException(
            "rank " + launch.rank() + " was refused by the coordinator at " + where + ": " + reason,
            List.of(launch.rank())));
  }

  @Override
  public void connected(FramedSocket connection) {
    coordinator = connection;
    connection.handOver(this);
    step(
        () -> {
          InetAddress advertised = advertised(connection.local().getAddress());
          acceptor = listenAt(advertised);
          PeerAddress peerAddress = PeerAddress.mine(advertised, acceptor.port());
          ownId = Member.newId();
          MessageEncoder frame = new MessageEncoder().putByte(REGISTER).putLong(ownId);
          connection.send(peerAddress.encode(frame).toBytes());
        });
  }

  private InetAddress advertised(InetAddress reachedFrom) throws IOException {
    if (setup.chosen() != null) {
      return setup.chosen();
    }
    if (launch.ownHost() != null) {
      return InetAddress.getByName(launch.ownHost());
    }
    boolean othersMayBeRemote =
        launch.rendezvous() instanceof RendezvousAddress.At at
            && (!at.isLiteral() || at.resolve().getAddress().isAnyLocalAddress());
    return reachedFrom.isLoopbackAddress() && othersMayBeRemote
        ? LocalAddresses.wildcard()
        : reachedFrom;
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    if (frame.getByte() != MEMBERS) {
      fail(timeout(frame.getText(), frame.getRanks(launch.size())));
      return;
    }
    long jobId = frame.getLong();
    List<Member> members = new ArrayList<>();
    for (int rank = 0; rank < launch.size(); rank++) {
      long id = frame.getLong();
      PeerAddress address = PeerAddress.decode(frame).seenVia(connection.remote().getAddress());
      members.add(Member.founding(id, rank, address));
    }
    if (acceptor != null) {
      succeed(new Membership(jobId, Membership.FIRST_EPOCH, members, ownId), acceptor);
    }
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {
    fail(
        new PeerLostException(
            "rank 0, the coordinator at " + where + ", went away during start-up; see its log",
            List.of(0)));
  }

  @Override
  void timedOut() {
    if (coordinator != null) {
      coordinator.send(new byte[] {WHO_IS_MISSING});
      String silence = "rank 0, the coordinator at " + where + ", has stopped answering";
      loop.after(LAST_ANSWER_NANOS, () -> fail(timeout(silence, List.of(0))));
    } else if (connector != null) {
      String what =
          "rank 0 never joined, has already formed its job, or cannot be reached at " + where;
      fail(timeout(what + ": " + connector.lastProblem(), List.of(0)));
    } else {
      String what = "rank 0 never joined: it left no port in " + where;
      fail(
          timeout(
              what + "; ranks that do not share that folder need WEFT_COORDINATOR", List.of(0)));
    }
  }

  @Override
  void release() {
    if (connector != null) {
      connector.cancel();
    }
    if (coordinator != null) {
      coordinator.close();
    }
  }
}
