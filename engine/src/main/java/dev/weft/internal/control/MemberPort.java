package dev.weft.internal.control;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Latecomers;
import dev.weft.internal.rendezvous.OwnAddresses;
import dev.weft.internal.rendezvous.PeerAddress;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A member's listening socket and event loop, which it keeps through all epochs. Each epoch has a
 * {@link ConnectionManager} of its own, and this class passes a connection to the one that it is
 * for. Methods run on the event loop unless they say otherwise.
 */
public final class MemberPort {
  private static final long HOLD_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  final EventLoop loop;
  final Credentials credentials;
  private final Acceptor acceptor;
  private final long id;
  private final boolean elastic;
  private final List<ConnectionManager> managers = new ArrayList<>();

  /** This host's addresses at which other hosts have connected. */
  private final Set<InetAddress> reachedAt = ConcurrentHashMap.newKeySet();

  private @Nullable Acceptor coordinatorPort;
  private volatile @Nullable ConnectionManager current;
  private volatile @Nullable Consumer<Acceptor.Incoming> newcomers;
  private long latestEpoch;
  private int users = 1;

  /** For any thread. The caller is the first user. */
  public MemberPort(
      EventLoop loop, Credentials credentials, Acceptor acceptor, long id, boolean elastic) {
    this.loop = loop;
    this.credentials = credentials;
    this.acceptor = acceptor;
    this.id = id;
    this.elastic = elastic;
  }

  public EventLoop loop() {
    return loop;
  }

  public Credentials credentials() {
    return credentials;
  }

  /** Starts to accept connections. */
  public void open() {
    acceptor.greetWith(new Greeting(acceptor.greeting().meeting(), id));
    acceptor.keepSpareDescriptor();
    acceptor.open(this::receiveOrHold, shortage -> cannotAccept(shortage, false));
  }

  /** For any thread. Sets who takes newcomers. While that is nobody, they look elsewhere. */
  public void passNewcomersTo(@Nullable Consumer<Acceptor.Incoming> queue) {
    newcomers = queue;
  }

  /** Answers at the coordinator's port too, until the rank 0 of another job asks for it. */
  public void serveCoordinatorPort(Acceptor port, long meeting) {
    coordinatorPort = port;
    port.greetWith(new Greeting(meeting, id));
    port.yieldOnRequest();
    // No member connects here, so a connection that has to wait does the job no harm.
    port.open(this::receive, _ -> {});
  }

  public boolean hasCoordinatorPort() {
    return coordinatorPort != null && coordinatorPort.isOpen();
  }

  /**
   * For any thread. The member's address for peers on any host. The rendezvous gives a member on
   * the coordinator's host an address that only that host understands.
   */
  public PeerAddress forAnyHost(PeerAddress own) {
    InetAddress best = own.socket().getAddress();
    return acceptor.listensOnAllInterfaces()
            && (best.isAnyLocalAddress() || best.isLoopbackAddress())
        ? PeerAddress.mine(OwnAddresses.ofAllInterfaces(reachedAt), acceptor.port())
        : own;
  }

  /** For any thread. */
  @Nullable String lastRefusal() {
    return acceptor.lastRefusal();
  }

  /** For any thread. */
  boolean isOnLoopback() {
    return acceptor.listensOnLoopback();
  }

  boolean isElastic() {
    return elastic;
  }

  void attach(ConnectionManager manager) {
    if (!managers.contains(manager)) {
      managers.add(manager);
    }
    latestEpoch = Math.max(latestEpoch, manager.membership.epoch());
    current = current == null ? manager : current;
    loop.watchMemory(this::reportOutOfHeap, this::ranOutOfMemory, manager.silenceNanos / 2);
    open();
  }

  /** For any thread. Connections that name no epoch go to this one from now on. */
  void makeCurrent(ConnectionManager manager) {
    current = manager;
  }

  void detach(ConnectionManager manager) {
    managers.remove(manager);
  }

  /** For any thread. */
  synchronized void retain() {
    users++;
  }

  /** For any other thread. The last user stops the loop, which closes every socket. */
  public void release() {
    synchronized (this) {
      if (--users > 0) {
        return;
      }
    }
    loop.stop();
  }

  /** While the process has no descriptors, only a peer that waits is a danger to the job. */
  private void receiveOrHold(Acceptor.Incoming incoming) {
    ShortageException shortage = acceptor.shortage();
    if (!incoming.isOpen()) {
      return;
    }
    if (shortage == null) {
      receive(incoming);
    } else if (incoming.request() instanceof ConnectRequest.ToMember) {
      cannotAccept(shortage, true);
      loop.after(HOLD_NANOS, () -> receiveOrHold(incoming));
    } else if (incoming.request() instanceof ConnectRequest.ToObserve) {
      incoming.decline("it " + ShortageException.describe(shortage));
    } else {
      incoming.postpone();
    }
  }

  private void receive(Acceptor.Incoming incoming) {
    if (elastic && !incoming.arrivedAt().isLoopbackAddress()) {
      reachedAt.add(incoming.arrivedAt());
    }
    ConnectRequest request = incoming.request();
    Consumer<Acceptor.Incoming> queue = newcomers;
    if (request instanceof ConnectRequest.ToWait) {
      if (queue != null) {
        queue.accept(incoming);
      } else if (elastic) {
        incoming.postpone();
      } else {
        incoming.decline(Latecomers.CANNOT_GROW);
      }
    } else if (elastic && request instanceof ConnectRequest.ToMember peer) {
      receiveFromPeer(incoming, peer);
    } else if (request instanceof ConnectRequest.ToAnnounce
        || (elastic && request instanceof ConnectRequest.ToJoin)) {
      incoming.decline("an elastic job is running there, which Weft.join can enter");
    } else if (current == null) {
      incoming.decline("it is still starting");
    } else {
      // An observer may have the key of an epoch that is still being set up.
      ConnectionManager keyed =
          request instanceof ConnectRequest.ToObserve observer
              ? managerOf(observer.keyedJob())
              : null;
      ConnectionManager known = current;
      (keyed != null && keyed.membership.epoch() > known.membership.epoch() ? keyed : known)
          .receive(incoming);
    }
  }

  private void receiveFromPeer(Acceptor.Incoming incoming, ConnectRequest.ToMember request) {
    ConnectionManager manager = managerOf(request.jobId());
    if (request.to() != id) {
      incoming.decline("another process listens there now");
    } else if (manager != null) {
      manager.receive(incoming);
    } else if (request.epoch() > latestEpoch) {
      // The peer has begun the next epoch a moment earlier.
      incoming.postpone();
    } else {
      incoming.decline("it has left epoch " + request.epoch());
    }
  }

  private @Nullable ConnectionManager managerOf(long jobId) {
    for (ConnectionManager manager : managers) {
      if (manager.membership.jobId() == jobId) {
        return manager;
      }
    }
    return null;
  }

  private void cannotAccept(ShortageException shortage, boolean peerWaits) {
    for (int i = 0; i < managers.size(); i++) {
      managers.get(i).cannotAccept(shortage, peerWaits);
    }
  }

  private void reportOutOfHeap() {
    for (int i = 0; i < managers.size(); i++) {
      managers.get(i).reportOutOfHeap();
    }
  }

  private void ranOutOfMemory(Throwable cause, boolean lasting) {
    for (int i = 0; i < managers.size(); i++) {
      managers.get(i).ranOutOfMemory(cause, lasting);
    }
  }
}
