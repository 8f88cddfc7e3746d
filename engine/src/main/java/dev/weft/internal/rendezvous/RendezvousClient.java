package dev.weft.internal.rendezvous;

import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Route;
import dev.weft.internal.os.ShortageException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The rendezvous as every rank but 0 sees it: it finds the coordinator, registers its id and
 * address there, and waits for the list of members.
 */
final class RendezvousClient extends Rendezvous
    implements CoordinatorSearch.Listener, Connector.Outcome, FramedSocket.Handler {
  private static final long LAST_ANSWER_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** A misspelt name looks like a late one, and must not go unmentioned until the time limit. */
  private static final long WARNING_NANOS = TimeUnit.SECONDS.toNanos(30);

  /** A new job's rank 0 gets this long to take the port over from a job that has formed. */
  private static final long TAKEOVER_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** Without a port file for this long, the job may have formed already. */
  private static final long PORT_FILE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final long started = System.nanoTime();
  private final String origin;

  /** Null where a port file says where the coordinator is. */
  private volatile @Nullable CoordinatorSearch search;

  private InetSocketAddress address = new InetSocketAddress(0);
  private long ownId;

  /** Whether the address is a guess, where anything may listen. */
  private boolean guessed;

  private boolean wasLate;
  private long lateSince;
  private @Nullable Connector connector;
  private @Nullable FramedSocket coordinator;
  private @Nullable Acceptor acceptor;
  private @Nullable RingReferrer referrer;

  RendezvousClient(Setup setup) {
    super(setup);
    if (launch.rendezvous() instanceof RendezvousAddress.At at) {
      search = new CoordinatorSearch(loop, at, setup.ports(), this);
      origin = at.origin();
    } else {
      origin = portFile().pattern();
    }
  }

  private RendezvousAddress.OnThisHost onThisHost() {
    return (RendezvousAddress.OnThisHost) launch.rendezvous();
  }

  private PortFile portFile() {
    return new PortFile(onThisHost().key());
  }

  @Override
  void lookUpNames() {
    CoordinatorSearch current = search;
    if (current != null) {
      current.lookUpNames();
    }
  }

  @Override
  void begin() throws IOException {
    CoordinatorSearch current = search;
    if (current == null) {
      readPortFile();
    } else {
      current.start();
    }
    loop.after(WARNING_NANOS, () -> step(this::warn));
  }

  private void warn() {
    if (coordinator == null) {
      EventLoop.log(Level.WARNING, "Weft's rank " + launch.rank() + " still waits: " + notFound());
    }
  }

  private void readPortFile() throws IOException {
    int port = portFile().read();
    guessed = port == 0;
    if (guessed && System.nanoTime() - started < PORT_FILE_NANOS) {
      keepLooking("");
    } else {
      InetAddress loopback = InetAddress.getLoopbackAddress();
      found(new InetSocketAddress(loopback, guessed ? onThisHost().usualPort() : port));
    }
  }

  private void keepLooking(String answer) {
    connector = null;
    CoordinatorSearch current = search;
    if (current == null) {
      loop.after(Connector.pauseSince(started), () -> step(this::readPortFile));
    } else {
      current.resume(address, answer);
    }
  }

  @Override
  public void found(InetSocketAddress at) {
    address = at;
    ConnectRequest request =
        new ConnectRequest.ToJoin(launch.rank(), launch.size(), launch.attempt(), Member.PROCESS);
    connector = new Connector(loop, setup.credentials(), Route.to(at), request, this);
  }

  @Override
  public void hopeless() {
    fail(new WeftException(notFound(), List.of(launch.rank())));
  }

  @Override
  public boolean nothingListens() {
    return unanswered("nothing listens there any more");
  }

  @Override
  public boolean unanswered(String reason) {
    keepLooking(reason);
    return false;
  }

  @Override
  public boolean cannotOpenSocket(ShortageException shortage) {
    failForShortage(shortage);
    return false;
  }

  @Override
  public void refused(String reason) {
    long now = System.nanoTime();
    boolean late = reason.startsWith(Latecomers.TOO_LATE);
    lateSince = late && wasLate ? lateSince : now;
    wasLate = late;
    boolean formed = connector != null && connector.greeting().hasFormed();
    boolean portMayChangeHands = late ? now - lateSince < TAKEOVER_NANOS : formed || guessed;
    if (portMayChangeHands) {
      keepLooking(reason);
    } else {
      fail(
          new WeftException(
              "rank "
                  + launch.rank()
                  + " was refused by the coordinator at "
                  + where()
                  + ": "
                  + reason,
              List.of(launch.rank())));
    }
  }

  @Override
  public void connected(FramedSocket connection) {
    coordinator = connection;
    connection.handOver(this);
    step(
        () -> {
          if (launch.referralPort() != 0) {
            referrer = referrer == null ? new RingReferrer(this, launch.referralPort()) : referrer;
            referrer.referTo(address);
          }
          List<InetAddress> advertised = advertised(connection.local().getAddress());
          acceptor = listenAt(advertised, launch.rank());
          ownId = Member.newId();
          MessageEncoder frame = new MessageEncoder().putByte(REGISTER).putLong(ownId);
          connection.send(PeerAddress.mine(advertised, acceptor.port()).encode(frame).toBytes());
        });
  }

  private List<InetAddress> advertised(InetAddress reachedFrom) {
    if (!setup.chosen().isEmpty()) {
      return setup.chosen();
    }
    if (!setup.listed().isEmpty()) {
      // A ring's own addresses may lead only to its neighbours.
      List<InetAddress> all = new ArrayList<>(setup.listed());
      if (!reachedFrom.isLoopbackAddress()) {
        all.add(reachedFrom);
      }
      return all.stream().distinct().limit(PeerAddress.MOST_ADDRESSES).toList();
    }
    boolean othersMayBeRemote =
        launch.rendezvous() instanceof RendezvousAddress.At at
            && (!at.isLiteral() || at.isDerived() || address.getAddress().isAnyLocalAddress());
    return List.of(
        reachedFrom.isLoopbackAddress() && othersMayBeRemote
            ? LocalAddresses.wildcard()
            : reachedFrom);
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    InetAddress sender = connection.remote().getAddress();
    switch (frame.getByte()) {
      case MEMBERS -> conclude(frame, sender);
      case REFERRAL -> follow(connection, PeerAddress.decode(frame).seenVia(sender).socket());
      default -> fail(timeout(frame.getText(), frame.getRanks(launch.size())));
    }
  }

  private void conclude(MessageDecoder frame, InetAddress sender) {
    long jobId = frame.getLong();
    List<Member> members = new ArrayList<>();
    for (int rank = 0; rank < launch.size(); rank++) {
      members.add(
          Member.founding(frame.getLong(), rank, PeerAddress.decode(frame).seenVia(sender)));
    }
    if (acceptor != null) {
      succeed(new Membership(jobId, Membership.FIRST_EPOCH, members, ownId), acceptor, null);
    }
  }

  private void follow(FramedSocket neighbour, InetSocketAddress next) {
    neighbour.close();
    coordinator = null;
    connector = null;
    if (acceptor != null) {
      acceptor.close();
    }
    List<String> host = List.of(next.getAddress().getHostAddress());
    CoordinatorSearch onward =
        new CoordinatorSearch(
            loop, RendezvousAddress.At.named(host, next.getPort(), origin), null, this);
    search = onward;
    onward.start();
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {
    fail(
        new PeerLostException(
            "rank 0, the coordinator at " + where() + ", went away during start-up; see its log",
            List.of(0)));
  }

  @Override
  void timedOut() {
    if (coordinator == null) {
      fail(timeout(notFound(), List.of(0)));
      return;
    }
    coordinator.send(new byte[] {WHO_IS_MISSING});
    String silence = "rank 0, the coordinator at " + where() + ", has stopped answering";
    loop.after(LAST_ANSWER_NANOS, () -> fail(timeout(silence, List.of(0))));
  }

  private String where() {
    return LocalAddresses.show(address) + " (from " + origin + ")";
  }

  private String notFound() {
    CoordinatorSearch current = search;
    if (current == null) {
      return "rank 0 never joined: it left no port in "
          + origin
          + "; ranks that do not share that folder need WEFT_COORDINATOR";
    }
    return ("rank 0 never joined, or cannot be reached where " + origin + " leads (")
        + current.report()
        + "). WEFT_COORDINATOR sets its host and port, which a firewall must admit";
  }

  @Override
  void release() {
    CoordinatorSearch current = search;
    if (current != null) {
      current.stop();
    }
    if (connector != null) {
      connector.cancel();
    }
    if (coordinator != null) {
      coordinator.close();
    }
    if (referrer != null) {
      referrer.close();
    }
  }
}
