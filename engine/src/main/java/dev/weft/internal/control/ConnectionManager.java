package dev.weft.internal.control;

import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.ByteStream;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Membership;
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

/** A rank's control connections. Methods run on the event loop unless they say otherwise. */
final class ConnectionManager {
  static final int POST = PeerSession.FIRST_MESSAGE;
  static final int NOTICE = POST + 1;
  private static final Topic NO_TOPIC = new Topic("", 0);
  private static final long LONGEST_TICK = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long SHORTEST_TICK = TimeUnit.MILLISECONDS.toNanos(5);

  private static final long LONGEST_PING = TimeUnit.SECONDS.toNanos(1);

  /** How long a peer may be quiet before it is asked for a sign of life. */
  final long pingNanos;

  /** How long it may then take: the liveness limit, and a moment to wake from a pause that long. */
  final long silenceNanos;

  /** Ranks that stopped together are at least this far along when the first reaches the limit. */
  final long quietNanos;

  private final EventLoop loop;
  private final AuthHandshake.Secret secret;
  private final Membership membership;
  private final Mailbox mailbox;
  private final DataConnector dataConnector;

  private final long tick;
  private final Map<Integer, PeerSession> contacts = new ConcurrentHashMap<>();
  private final List<Runnable> unheard = new ArrayList<>();
  private final Semaphore news = new Semaphore(0);
  private ControlPlane.@Nullable Listener listener;
  private volatile @Nullable LocalProcessProbe[] probes;
  private EventLoop.@Nullable Timer nextTick;
  private boolean leaving;
  private long clock;
  private long clockRead = System.nanoTime();
  private long unacceptedSince;
  private long lastUnaccepted = Long.MIN_VALUE / 2;
  private volatile long lastTick = System.nanoTime();
  private volatile ControlPlane.Pause pause = new ControlPlane.Pause(lastTick, 0);

  ConnectionManager(
      EventLoop loop,
      AuthHandshake.Secret secret,
      Membership membership,
      Mailbox mailbox,
      Duration liveness) {
    this.loop = loop;
    this.secret = secret;
    this.membership = membership;
    this.mailbox = mailbox;
    long limit = liveness.toNanos();
    tick = Math.clamp(limit / 8, SHORTEST_TICK, LONGEST_TICK);
    pingNanos = Math.min(limit / 8, LONGEST_PING);
    silenceNanos = limit + pingNanos;
    quietNanos = Math.max(limit / 2, limit - pingNanos - (2 * tick));
    probes = new LocalProcessProbe[membership.size()];
    dataConnector = new DataConnector(loop, secret, membership, mailbox);
  }

  void open() {
    loop.watchMemory(this::ranOutOfMemory, silenceNanos / 2);
    membership.door().open(this::receive, this::cannotAccept);
    tick();
  }

  /** A clock that starts at 0, and skips the pauses of this process. */
  long now() {
    long read = System.nanoTime();
    clock += Math.min(read - clockRead, 2 * tick);
    clockRead = read;
    return clock;
  }

  /**
   * For any thread. Finds the peers that this host's kernel can see, from every rank's identity.
   */
  void findLocalPeers(List<byte[]> identities) {
    @Nullable LocalProcessProbe[] found = new LocalProcessProbe[membership.size()];
    byte[] own = identities.get(membership.rank());
    for (int peer = 0; peer < found.length; peer++) {
      if (peer != membership.rank()) {
        found[peer] = LocalProcessProbe.of(own, identities.get(peer), membership.cards().get(peer));
      }
    }
    probes = found;
  }

  /** For any thread. */
  @Nullable LocalProcessProbe probe(int peer) {
    return probes[peer];
  }

  /** Gives the listener everything that it has missed. */
  void listen(ControlPlane.Listener next) {
    listener = next;
    unheard.forEach(Runnable::run);
    unheard.clear();
  }

  PeerSession contact(int peer) {
    return contacts.computeIfAbsent(peer, unused -> new PeerSession(this, peer));
  }

  /** For any thread. */
  @Nullable PeerSession known(int peer) {
    return contacts.get(peer);
  }

  /** For any thread. */
  List<Integer> knownPeers() {
    return List.copyOf(contacts.keySet());
  }

  Connector dial(int peer, Connector.Outcome outcome) {
    ConnectRequest hello = membership.hello(ConnectRequest.Purpose.CONTROL, peer, NO_TOPIC);
    return new Connector(loop, secret, membership.cards().get(peer).address(), hello, outcome);
  }

  void connect(Slot slot, CompletableFuture<ByteStream> future) {
    PeerSession session = contact(slot.peer());
    session.reach();
    dataConnector.request(slot, future);
    if (session.presence().isLost()) {
      dataConnector.peerLost(slot.peer());
    }
  }

  void forget(Slot slot) {
    dataConnector.forget(slot);
  }

  private void receive(Acceptor.Visitor visitor) {
    ConnectRequest hello = visitor.hello();
    if (hello.purpose() == ConnectRequest.Purpose.JOIN) {
      visitor.refuse("this port belongs to a rank of a running job, not to a coordinator");
    } else if (hello.jobId() != membership.jobId()
        || hello.worldSize() != membership.size()
        || hello.to() != membership.rank()) {
      visitor.refuse("rank " + hello.from() + " belongs to another job or an earlier attempt");
    } else if (hello.purpose() == ConnectRequest.Purpose.CONTROL) {
      PeerSession session = contact(hello.from());
      session.adopt(visitor.admit());
      if (leaving) {
        session.leave();
      }
    } else if (leaving) {
      visitor.decline("rank " + membership.rank() + " has left the job");
    } else {
      dataConnector.arrived(visitor);
    }
  }

  void received(int peer, int type, MessageDecoder frame) {
    if (type == POST) {
      mailbox.put(new Slot(peer, new Topic(frame.getText(), frame.getLong())), frame.getBytes());
      wake();
    } else if (type == NOTICE) {
      notice(peer, frame.getBytes());
    } else {
      throw new MessageDecoder.MalformedException("a frame has the unknown type " + type);
    }
  }

  private void notice(int peer, byte[] notice) {
    if (listener == null) {
      unheard.add(() -> notice(peer, notice));
    } else {
      listener.received(peer, new MessageDecoder(notice));
    }
  }

  void changed(int peer, PeerState state) {
    if (state.isLost()) {
      dataConnector.peerLost(peer);
    }
    wake();
    if (listener != null) {
      listener.changed(peer, state);
    }
  }

  private void cannotAccept(ShortageException shortage) {
    long now = now();
    unacceptedSince = now - lastUnaccepted > LONGEST_PING ? now : unacceptedSince;
    lastUnaccepted = now;
    dataConnector.cannotAccept(shortage);
    // The caller may be a peer, which would soon take this rank for silent.
    if (listener != null && now - unacceptedSince > silenceNanos / 2) {
      listener.exhausted(shortage, true);
    }
  }

  private void ranOutOfMemory(Throwable cause, boolean lasting) {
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
    for (PeerSession session : contacts.values()) {
      session.age(time);
    }
    for (PeerSession session : contacts.values()) {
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
    if (news.availablePermits() == 0) {
      news.release();
    }
  }

  /** For one other thread at a time. Returns whether the condition came true in time. */
  boolean await(BooleanSupplier condition, long nanos) throws InterruptedException {
    long deadline = System.nanoTime() + nanos;
    while (!condition.getAsBoolean()) {
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        return false;
      }
      if (news.tryAcquire(left, TimeUnit.NANOSECONDS)) {
        news.drainPermits();
      }
    }
    return true;
  }

  /** The port stays open until the loop stops, since a free port is taken as proof of the end. */
  void leave() {
    leaving = true;
    dataConnector.close();
    contacts.values().forEach(PeerSession::leave);
  }

  /** Completes the future once the condition holds for every contact. */
  void whenAll(Predicate<PeerSession> condition, CompletableFuture<Boolean> done) {
    if (contacts.values().stream().allMatch(condition)) {
      done.complete(true);
    } else if (!done.isDone()) {
      loop.after(TimeUnit.MILLISECONDS.toNanos(1), () -> whenAll(condition, done));
    }
  }
}
