package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The rendezvous as rank 0, the coordinator, sees it: it collects every rank's id and address, and
 * sends the list to all. It frees its port as soon as the job has formed, for the next job to use.
 */
final class RendezvousServer extends Rendezvous {
  /** A job that has just ended may hold the port a moment longer. */
  private static final int BIND_TRIES = 20;

  private static final long BIND_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final Map<Integer, Client> clients = new HashMap<>();
  private final Map<Integer, Member> registered = new HashMap<>();
  private final BitSet everJoined = new BitSet();
  private @Nullable Acceptor coordinatorPort;
  private @Nullable Acceptor acceptor;
  private @Nullable PortFile portFile;
  private int binds;

  RendezvousServer(Setup setup) {
    super(setup);
  }

  @Override
  void begin() throws IOException {
    InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    if (launch.rendezvous() instanceof RendezvousAddress.At at) {
      address = new InetSocketAddress(listeningAddress(at), at.port());
    }
    Acceptor opened;
    try {
      opened = new Acceptor(loop, setup.token(), address);
    } catch (BindException e) {
      if (++binds < BIND_TRIES) {
        loop.after(BIND_PAUSE_NANOS, () -> step(this::begin));
        return;
      }
      throw new BindException(
          "it cannot listen on "
              + LocalAddresses.show(address)
              + " ("
              + MessageFormats.reason(e)
              + "); set WEFT_COORDINATOR to a free port, and check that only one process is rank 0");
    }
    coordinatorPort = opened;
    InetAddress advertised = setup.chosen() == null ? address.getAddress() : setup.chosen();
    acceptor = listenAt(advertised);
    registered.put(
        0, Member.founding(Member.newId(), 0, PeerAddress.mine(advertised, acceptor.port())));
    everJoined.set(0);
    if (launch.rendezvous() instanceof RendezvousAddress.OnThisHost local) {
      portFile = new PortFile(local.key());
      portFile.write(opened.port());
    }
    opened.open(this::receive, this::failForShortage);
  }

  private InetAddress listeningAddress(RendezvousAddress.At at) {
    InetAddress named = at.resolve().getAddress();
    InetAddress chosen = setup.chosen();
    if (!at.isLiteral()) {
      boolean local = chosen != null && chosen.isLoopbackAddress() && named.isLoopbackAddress();
      return local ? named : LocalAddresses.wildcard();
    }
    InetAddress bindable = LocalAddresses.bindable(named);
    if (bindable.isAnyLocalAddress() && !named.isAnyLocalAddress() && chosen == null) {
      EventLoop.log(
          Level.WARNING,
          at.origin() + " names " + at.host() + ", which is not an address of rank 0's host");
    }
    return bindable;
  }

  private void receive(Acceptor.Incoming incoming) {
    String who = "rank " + incoming.request().rank();
    if (!(incoming.request() instanceof ConnectRequest.ToJoin request)) {
      incoming.refuse(who + " belongs to an earlier job, and a new one is forming here");
      return;
    }
    String attempt = request.attempt();
    if (!attempt.equals(launch.attempt())) {
      incoming.refuse(
          who
              + " belongs to attempt \""
              + MessageFormats.printable(attempt.substring(0, Math.min(attempt.length(), 64)))
              + "\", but this is attempt \""
              + launch.attempt()
              + "\" (WEFT_ATTEMPT)");
    } else if (request.worldSize() != launch.size()) {
      incoming.refuse(
          who
              + " has a world size of "
              + request.worldSize()
              + ", but rank 0 has "
              + launch.size()
              + "; give every rank the same WEFT_WORLD_SIZE");
    } else if (request.rank() == 0 || clients.containsKey(request.rank())) {
      incoming.refuse(who + " has already joined; give every process its own WEFT_RANK");
    } else {
      clients.put(request.rank(), new Client(request.rank(), incoming.admit()));
    }
  }

  private void concludeIfComplete() {
    if (registered.size() < launch.size() || acceptor == null) {
      return;
    }
    long jobId = ThreadLocalRandom.current().nextLong();
    MessageEncoder frame = new MessageEncoder().putByte(MEMBERS).putLong(jobId);
    List<Member> members = new ArrayList<>();
    for (int rank = 0; rank < launch.size(); rank++) {
      Member member = Objects.requireNonNull(registered.get(rank));
      PeerAddress address = member.address();
      address.encode(frame.putLong(member.id()));
      Client client = clients.get(rank);
      if (client != null) {
        address = address.seenVia(client.connection.local().getAddress());
      }
      members.add(Member.founding(member.id(), rank, address));
    }
    long ownId = members.getFirst().id();
    succeed(new Membership(jobId, Membership.FIRST_EPOCH, members, ownId), acceptor);
    sendToAll(frame.toBytes());
  }

  @Override
  void timedOut() {
    sendToAll(missing());
    fail(timeout(absence(), culprits()));
  }

  private void sendToAll(byte[] frame) {
    for (Client client : clients.values()) {
      client.connection.send(frame);
    }
  }

  private byte[] missing() {
    return new MessageEncoder().putByte(MISSING).putText(absence()).putRanks(culprits()).toBytes();
  }

  /** Ranks that came and gave up waiting are to blame only if nobody else is. */
  private List<Integer> culprits() {
    List<Integer> never = absent(false);
    return never.isEmpty() ? absent(true) : never;
  }

  private List<Integer> absent(boolean cameOnce) {
    List<Integer> ranks = new ArrayList<>();
    for (int rank = 0; rank < launch.size(); rank++) {
      if (!registered.containsKey(rank) && everJoined.get(rank) == cameOnce) {
        ranks.add(rank);
      }
    }
    return ranks;
  }

  private String absence() {
    String refusal = coordinatorPort == null ? null : coordinatorPort.lastRefusal();
    return MessageFormats.ranks(culprits())
        + (absent(false).isEmpty() ? " left before the others had joined" : " never joined")
        + (refusal == null ? "" : " (the coordinator " + refusal + ")");
  }

  @Override
  void release() {
    if (portFile != null) {
      portFile.delete();
    }
    if (coordinatorPort != null) {
      coordinatorPort.close();
    }
  }

  /** A rank that waits for the list of members. It closes the connection once it has that. */
  private final class Client implements FramedSocket.Handler {
    private final int rank;
    private final FramedSocket connection;

    Client(int rank, FramedSocket connection) {
      this.rank = rank;
      this.connection = connection;
      connection.handOver(this);
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (frame.getByte() == REGISTER) {
        registered.put(rank, Member.founding(frame.getLong(), rank, PeerAddress.decode(frame)));
        everJoined.set(rank);
        step(RendezvousServer.this::concludeIfComplete);
      } else {
        step(() -> connection.send(missing()));
      }
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      clients.remove(rank);
      registered.remove(rank);
    }
  }
}
