package dev.weft.internal.control;

import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Route;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Latecomers;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.RendezvousResult;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Owns a member's control connections in one epoch: it keeps one {@link PeerSession} for each peer
 * that it has talked to, admits incoming connections, passes messages on, and runs the timer that
 * checks the sessions. Methods run on the event loop unless they say otherwise.
 */
final class ConnectionManager {
  private static final int POST = PeerSession.FIRST_MESSAGE;
  private static final int NOTICE = POST + 1;

  private static final long LONGEST_TICK = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long SHORTEST_TICK = TimeUnit.MILLISECONDS.toNanos(5);

  private static final long LONGEST_PING = TimeUnit.SECONDS.toNanos(1);

  /** How long a peer may be quiet before it is asked for a sign of life. */
  final long pingNanos;

  /** How long it may then take: the liveness limit, and a moment to wake from a pause that long. */
  final long silenceNanos;

  /** Ranks that stopped together are at least this far along when the first reaches the limit. */
  final long quietNanos;

  final EventLoop loop;
  final Membership membership;
  final ObserverPort observers;

  final MemberPort port;
  private final @Nullable Latecomers latecomers;
  private final Credentials credentials;
  private final Map<Member, Route> routes = new ConcurrentHashMap<>();

  private final Mailbox mailbox;
  private final DataConnector dataConnector;

  private final long tick;
  private final Map<Member, PeerSession> sessions = new ConcurrentHashMap<>();

  /** The same, for a loop that allocates nothing. */
  private final List<PeerSession> sessionList = new ArrayList<>();

  private final Map<Member, LocalProcessProbe> probes = new ConcurrentHashMap<>();
  private final List<Runnable> undelivered = new ArrayList<>();
  private final Semaphore wakeUps = new Semaphore(0);
  private ControlPlane.@Nullable Listener listener;

  private EventLoop.@Nullable Timer nextTick;
  private boolean leaving;
  private boolean detached;
  private long clock;
  private long clockRead = System.nanoTime();
  private long unacceptedSince;
  private long lastUnaccepted = Long.MIN_VALUE / 2;
  private volatile long lastTick = System.nanoTime();
  private volatile ControlPlane.Pause pause = new ControlPlane.Pause(lastTick, 0);

  private ConnectionManager(
      MemberPort port,
      Membership membership,
      @Nullable Latecomers latecomers,
      Mailbox mailbox,
      Duration liveness) {
    this.port = port;
    this.loop = port.loop;
    this.credentials = port.credentials;
    this.membership = membership;
    this.latecomers = latecomers;
    this.mailbox = mailbox;
    observers = new ObserverPort(this, credentials);
    long limit = liveness.toNanos();
    tick = Math.clamp(limit / 8, SHORTEST_TICK, LONGEST_TICK);
    pingNanos = Math.min(limit / 8, LONGEST_PING);
    silenceNanos = limit + pingNanos;
    quietNanos = Math.max(limit / 2, limit - pingNanos - (2 * tick));

    dataConnector =
        new DataConnector(loop, credentials, membership, this::route, mailbox, liveness);
  }

  /**
   * For any thread. Starts to accept connections. If this throws, it has stopped the event loop.
   */
  static ConnectionManager start(
      RendezvousResult joined, boolean elastic, Mailbox mailbox, Duration liveness) {
    try {
      Membership members = joined.membership();
      MemberPort port =
          new MemberPort(
              joined.loop(), joined.credentials(), joined.acceptor(), members.self().id(), elastic);
      Latecomers late = joined.latecomers();
      ConnectionManager manager =
          new ConnectionManager(port, members, elastic ? null : late, mailbox, liveness);
      if (elastic && late != null) {
        joined
            .loop()
            .execute(
                () -> port.serveCoordinatorPort(late.port(), late.port().greeting().meeting()));
      }
      joined.loop().execute(manager::open);
      return manager;
    } catch (RuntimeException | Error e) {
      joined.loop().stop();
      throw e;
    }
  }

  /** For any thread. Starts a later epoch, as one more user of the port. */
  static ConnectionManager start(
      MemberPort port, Membership membership, Mailbox mailbox, Duration liveness) {
    ConnectionManager manager = new ConnectionManager(port, membership, null, mailbox, liveness);
    port.loop.execute(manager::open);
    port.retain();
    return manager;
  }

  /** The frame that carries a message on a topic. */
  static byte[] postFrame(Topic topic, byte[] message) {
    MessageEncoder frame = ResendQueue.frame(POST);
    return frame.putText(topic.service()).putLong(topic.id()).putBytes(message).toBytes();
  }

  /** The frame that carries a message to the peer's listener. */
  static byte[] noticeFrame(byte[] notice) {
    return ResendQueue.frame(NOTICE).putBytes(notice).toBytes();
  }

  private void open() {

    if (latecomers != null) {
      latecomers.judgeBy(this::mayHaveFinished);
      latecomers.passObserversTo(this::receive);
    }
    port.attach(this);
    tick();
  }

  private boolean mayHaveFinished(int rank) {
    PeerSession session = session(membership.member(rank));
    session.ensureConnected();
    // Of a peer that it has never talked to, this rank hears a failure but no goodbye.
    return session.wasConnected()
        ? session.state() == PeerState.LEFT
        : listener == null || !listener.hasSeenFailure();
  }

  /** For any thread. */
  Route route(Member peer) {
    return routes.computeIfAbsent(peer, each -> new Route(each.id(), each.address().sockets()));
  }

  /** A clock that starts at 0, and skips the pauses of this process. */
  long now() {
    long read = System.nanoTime();
    clock += Math.min(read - clockRead, 2 * tick);
    clockRead = read;
    return clock;
  }

  /** For any thread. Records that this host's kernel can see a peer. */
  void addProbe(Member peer, LocalProcessProbe probe) {
    probes.put(peer, probe);
  }

  /** For any thread. */
  @Nullable LocalProcessProbe probe(Member peer) {
    return probes.get(peer);
  }

  /** For any thread. The latest incoming connection that was refused, and why. */
  @Nullable String lastRefusal() {
    return port.lastRefusal();
  }

  /** Gives the listener everything that it has missed. */
  void listen(ControlPlane.Listener next) {
    listener = next;
    undelivered.forEach(Runnable::run);
    undelivered.clear();
  }

  PeerSession session(Member peer) {
    return sessions.computeIfAbsent(peer, this::newSession);
  }

  private PeerSession newSession(Member peer) {
    PeerSession session = new PeerSession(this, peer);
    sessionList.add(session);
    return session;
  }

  void reportOutOfHeap() {
    for (int i = 0; i < sessionList.size(); i++) {
      sessionList.get(i).reportOutOfHeap();
    }
  }

  /** For any thread. */
  @Nullable PeerSession existingSession(Member peer) {
    return sessions.get(peer);
  }

  /** For any thread. The ranks of the peers that have a session. */
  List<Integer> knownPeers() {
    List<Integer> ranks = new ArrayList<>();
    for (Member peer : sessions.keySet()) {
      ranks.add(peer.rank());
    }
    return ranks;
  }

  Connector connect(Member peer, Connector.Outcome outcome) {
    ConnectRequest request = membership.requestTo(peer, null);
    return new Connector(loop, credentials, route(peer), request, outcome);
  }

  void connectData(Slot slot, CompletableFuture<DataConnection> future) {
    if (detached) {
      future.completeExceptionally(new IOException("this rank has left the job"));
      return;
    }
    PeerSession session = session(slot.peer());
    session.ensureConnected();
    dataConnector.request(slot, future);
    if (session.state().isLost()) {
      dataConnector.peerLost(slot.peer());
    }
  }

  void forget(Slot slot) {
    dataConnector.forget(slot);
  }

  void receive(Acceptor.Incoming incoming) {
    if (latecomers != null && incoming.request() instanceof ConnectRequest.ToJoin late) {
      latecomers.answer(incoming, late);
      return;
    }
    if (incoming.request() instanceof ConnectRequest.ToObserve observer) {
      observers.arrived(incoming, observer);
      return;
    }
    if (!(incoming.request() instanceof ConnectRequest.ToMember request)) {
      incoming.refuse("this port belongs to a rank of a running job, not to a coordinator");
      return;
    }
    Member peer = membership.senderOf(request);
    Topic topic = request.topic();
    if (peer == null) {
      incoming.refuse("rank " + request.rank() + " belongs to another job or an earlier attempt");
    } else if (topic == null) {
      PeerSession session = session(peer);
      session.adopt(incoming.admit());
      if (leaving) {
        session.leave();
      }
    } else if (leaving) {
      incoming.decline("rank " + membership.self().rank() + " has left the job");
    } else {
      dataConnector.arrived(new Slot(peer, topic), incoming);
    }
  }

  void received(Member peer, int type, MessageDecoder frame) {
    if (type == POST) {
      mailbox.put(new Slot(peer, new Topic(frame.getText(), frame.getLong())), frame.getBytes());
      wake();
    } else if (type == NOTICE) {
      notice(peer, frame.getBytes());
    } else {
      throw new MessageDecoder.MalformedException("a frame has the unknown type " + type);
    }
  }

  private void notice(Member peer, byte[] notice) {
    if (listener == null) {
      undelivered.add(() -> notice(peer, notice));
    } else {
      listener.received(peer.rank(), new MessageDecoder(notice));
    }
  }

  void changed(Member peer, PeerState state) {
    if (state.isLost()) {
      dataConnector.peerLost(peer);
    }
    wake();
    if (listener != null) {
      listener.changed(peer.rank(), state);
    }
  }

  void cannotAccept(ShortageException shortage, boolean peerWaits) {
    dataConnector.cannotAccept(shortage);
    if (!peerWaits) {
      return;
    }
    long now = now();
    unacceptedSince = now - lastUnaccepted > LONGEST_PING ? now : unacceptedSince;
    lastUnaccepted = now;
    // The peer would soon take this rank for silent.
    if (listener != null && now - unacceptedSince > silenceNanos / 2) {
      listener.exhausted(shortage, true);
    }
  }

  void ranOutOfMemory(Throwable cause, boolean lasting) {
    // The listener comes first, so that its verdict is ahead of the links that break.
    if (listener != null && (lasting || dataConnector.isConnecting())) {
      listener.exhausted(cause, lasting);
    }
    dataConnector.ranOutOfMemory(cause);
  }

  private void tick() {
    if (nextTick != null) {
      nextTick.cancel();
    }
    nextTick = loop.after(tick, this::tick);
    HeapReserve.restore();
    long now = System.nanoTime();
    long overdue = now - lastTick - tick;
    if (overdue > tick) {
      pause = pause.orLater(new ControlPlane.Pause(now, overdue));
    }
    lastTick = now;
    long time = now();
    for (PeerSession session : sessions.values()) {
      session.measureSilence(time);
    }
    for (PeerSession session : sessions.values()) {
      session.check(time);
    }
    if (listener != null) {
      listener.tick();
    }
  }

  /** For any thread. It counts a pause that the event loop has not yet woken from. */
  ControlPlane.Pause lastPause() {
    long since = lastTick;
    long now = System.nanoTime();
    long overdue = now - since - tick;
    return overdue > tick ? pause.orLater(new ControlPlane.Pause(now, overdue)) : pause;
  }

  void wake() {
    if (wakeUps.availablePermits() == 0) {
      wakeUps.release();
    }
  }

  /** For any other thread. Returns whether the condition came true in time. */
  boolean await(BooleanSupplier condition, long nanos) throws InterruptedException {
    long deadline = System.nanoTime() + nanos;
    while (!condition.getAsBoolean()) {
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        return false;
      }
      // Another waiting thread may take the wake-up, so the wait is short.
      if (wakeUps.tryAcquire(Math.min(left, LONGEST_TICK), TimeUnit.NANOSECONDS)) {
        wakeUps.drainPermits();
      }
    }
    return true;
  }

  /** The port stays open until the loop stops, since a free port is taken as proof of the end. */
  void leave() {
    leaving = true;
    if (latecomers != null) {
      latecomers.close();
    }
    dataConnector.close();
    for (PeerSession session : sessions.values()) {
      session.leave();
    }
  }

  /** Frees what this epoch holds on the event loop, which later epochs go on using. */
  void detach() {
    detached = true;
    listener = null;
    port.detach(this);
    if (nextTick != null) {
      nextTick.cancel();
    }
    dataConnector.close();
    for (int i = 0; i < sessionList.size(); i++) {
      sessionList.get(i).disconnect();
    }
  }

  boolean isDetached() {
    return detached;
  }

  /** For any thread. A task that completes the future once every session meets the condition. */
  Runnable whenAll(Predicate<PeerSession> condition, CompletableFuture<Boolean> done) {
    return () -> {
      boolean holds = true;
      for (PeerSession session : sessions.values()) {
        holds &= condition.test(session);
      }
      if (holds) {
        done.complete(true);
      } else if (!done.isDone()) {
        loop.after(TimeUnit.MILLISECONDS.toNanos(1), whenAll(condition, done));
      }
    };
  }
}
