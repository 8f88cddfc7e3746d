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
 * Rank 0's side of the meeting: it collects every rank's card and hands out the roster. The port is
 * given up as soon as the job has met, so the next job can use it.
 */
public final class RendezvousServer extends Rendezvous {
  /** A job that has just ended may hold the port a moment longer. */
  private static final int BIND_TRIES = 20;

  private static final long BIND_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private final Map<Integer, Guest> guests = new HashMap<>();
  private final Map<Integer, PeerAddress> cards = new HashMap<>();
  private final BitSet everJoined = new BitSet();
  private @Nullable Acceptor entrance;
  private @Nullable Acceptor acceptor;
  private @Nullable PortFile portFile;
  private int binds;

  public RendezvousServer(Setup setup) {
    super(setup);
  }

  @Override
  void begin() throws IOException {
    InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    if (launch.venue() instanceof RendezvousAddress.At at) {
      address = new InetSocketAddress(listeningAddress(at), at.port());
    }
    Acceptor opened;
    try {
      opened = new Acceptor(loop, setup.secret(), address);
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
    entrance = opened;
    InetAddress advertised = setup.chosen() == null ? address.getAddress() : setup.chosen();
    acceptor = doorAt(advertised);
    cards.put(0, PeerAddress.mine(advertised, acceptor.port()));
    everJoined.set(0);
    if (launch.venue() instanceof RendezvousAddress.OnThisHost local) {
      portFile = new PortFile(local.key());
      portFile.write(opened.port());
    }
    opened.open(this::receive, this::runOut);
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

  private void receive(Acceptor.Visitor visitor) {
    ConnectRequest hello = visitor.hello();
    String who = "rank " + hello.from();
    String attempt = hello.topic().service();
    if (hello.purpose() != ConnectRequest.Purpose.JOIN) {
      visitor.refuse(who + " belongs to an earlier job, and a new one is forming here");
    } else if (!attempt.equals(launch.attempt())) {
      visitor.refuse(
          who
              + " belongs to attempt \""
              + MessageFormats.printable(attempt.substring(0, Math.min(attempt.length(), 64)))
              + "\", but this is attempt \""
              + launch.attempt()
              + "\" (WEFT_ATTEMPT)");
    } else if (hello.worldSize() != launch.size()) {
      visitor.refuse(
          who
              + " has a world size of "
              + hello.worldSize()
              + ", but rank 0 has "
              + launch.size()
              + "; give every rank the same WEFT_WORLD_SIZE");
    } else if (hello.from() == 0 || guests.containsKey(hello.from())) {
      visitor.refuse(who + " has already joined; give every process its own WEFT_RANK");
    } else {
      guests.put(hello.from(), new Guest(hello.from(), visitor.admit()));
    }
  }

  private void concludeIfComplete() {
    if (cards.size() < launch.size() || acceptor == null) {
      return;
    }
    long jobId = ThreadLocalRandom.current().nextLong();
    MessageEncoder frame = new MessageEncoder().putByte(ROSTER).putLong(jobId);
    List<PeerAddress> seen = new ArrayList<>();
    for (int rank = 0; rank < launch.size(); rank++) {
      PeerAddress peerAddress = Objects.requireNonNull(cards.get(rank));
      peerAddress.encode(frame);
      Guest guest = guests.get(rank);
      seen.add(
          guest == null ? peerAddress : peerAddress.seenVia(guest.connection.local().getAddress()));
    }
    succeed(new Membership(0, jobId, List.copyOf(seen), acceptor));
    tellAll(frame.toBytes());
  }

  @Override
  void timedOut() {
    tellAll(missing());
    fail(timeout(absence(), culprits()));
  }

  private void tellAll(byte[] frame) {
    for (Guest guest : guests.values()) {
      guest.connection.send(frame);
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
      if (!cards.containsKey(rank) && everJoined.get(rank) == cameOnce) {
        ranks.add(rank);
      }
    }
    return ranks;
  }

  private String absence() {
    String refusal = entrance == null ? null : entrance.lastRefusal();
    return MessageFormats.ranks(culprits())
        + (absent(false).isEmpty() ? " left before the others had joined" : " never joined")
        + (refusal == null ? "" : " (the coordinator " + refusal + ")");
  }

  @Override
  void adjourn() {
    if (portFile != null) {
      portFile.delete();
    }
    if (entrance != null) {
      entrance.close();
    }
  }

  /** A rank that waits for the roster. It hangs up once it has it. */
  private final class Guest implements FramedSocket.Handler {
    private final int rank;
    private final FramedSocket connection;

    Guest(int rank, FramedSocket connection) {
      this.rank = rank;
      this.connection = connection;
      connection.trust(this);
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (frame.getByte() == CARD) {
        cards.put(rank, PeerAddress.decode(frame));
        everJoined.set(rank);
        step(RendezvousServer.this::concludeIfComplete);
      } else {
        step(() -> connection.send(missing()));
      }
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      guests.remove(rank);
      cards.remove(rank);
    }
  }
}
