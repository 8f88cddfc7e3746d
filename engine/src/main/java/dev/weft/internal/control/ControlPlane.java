package dev.weft.internal.control;

import dev.weft.Config;
import dev.weft.WeftException;
import dev.weft.internal.config.JobSettings;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.EncryptionWish;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.os.UninterruptibleWait;
import dev.weft.internal.rendezvous.JobJoiner;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.RendezvousResult;
import dev.weft.internal.rendezvous.RunningJobWatch;
import dev.weft.internal.rendezvous.StartupErrors;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One member's place in a job, and its control connections to the other members. Callers name a
 * peer by its world rank, and this class finds the {@link Member} that has that rank. Safe for
 * several threads.
 */
public final class ControlPlane implements ControlChannel, AutoCloseable {
  private static final long FLUSH_MILLIS = 3_000;
  private static final long DISCONNECT_MILLIS = 250;

  /** The limits for each step of starting a later epoch, during which the members do no work. */
  private static final long LEAST_EPOCH_MILLIS = 3_000;

  private static final long MOST_EPOCH_MILLIS = 15_000;

  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  // Made in advance: a lambda can fail for good if it first meets a full heap.
  private static final Predicate<PeerSession> FLUSHED = PeerSession::isFlushed;
  private static final Predicate<PeerSession> DISCONNECTED = PeerSession::isDisconnected;

  /** Is told about the other ranks, on the control plane's thread, which it must never block. */
  public interface Listener {
    void received(int peer, MessageDecoder notice);

    void changed(int peer, PeerState state);

    /**
     * The control plane ran out of memory or descriptors. If that is lasting, peers will soon take
     * this rank for silent. If not, only calls that are running now are affected.
     */
    void exhausted(Throwable shortage, boolean lasting);

    /** Called several times a second. */
    void tick();

    /** Whether any of the job's groups has failed. */
    default boolean hasSeenFailure() {
      return false;
    }
  }

  /**
   * A stretch in which this process did not run.
   *
   * @param end when it ended, by {@link System#nanoTime}
   * @param nanos how long it was
   */
  public record Pause(long end, long nanos) {
    /** A short pause does not hide a long pause that has only just ended. */
    Pause orLater(Pause next) {
      boolean recent = next.end - end < nanos + TimeUnit.SECONDS.toNanos(10);
      return recent && nanos > next.nanos ? this : next;
    }
  }

  private final Settings settings;
  private final Duration timeout;
  private final Duration joinTimeout;
  private final Duration liveness;
  private final Mailbox mailbox = new Mailbox();
  private final DescriptionTable descriptions = new DescriptionTable(this);
  private final AtomicBoolean closed = new AtomicBoolean();
  private final Membership membership;
  private final List<Integer> slots;
  private final boolean hasSideChannel;
  private final Runnable leave = this::leave;
  private final Runnable detach = this::detach;
  private final Runnable detachSoon = this::detachSoon;

  // Both are null in a job of one.
  private final @Nullable ConnectionManager connections;
  private final @Nullable StartupExchange startup;

  private ControlPlane(Config config, @Nullable RunningJobWatch watch) {
    slots = List.of();
    hasSideChannel = config.sideChannel().isPresent();
    settings = new Settings(config.variables());
    JobSettings limits = settings.job();
    timeout = limits.timeout();
    liveness = limits.liveness();
    joinTimeout = limits.joinTimeout();
    RendezvousResult joined = JobJoiner.join(config, settings, joinTimeout, watch);
    connections =
        joined == null ? null : ConnectionManager.start(joined, watch != null, mailbox, liveness);
    membership = connections == null ? Membership.alone() : connections.membership;
    startup =
        connections == null
            ? null
            : new StartupExchange(this, connections, joinTimeout, () -> false);
  }

  private ControlPlane(
      Settings settings,
      MemberPort port,
      Membership membership,
      List<Integer> slots,
      BooleanSupplier calledOff) {
    this.settings = settings;
    this.membership = membership;
    this.slots = slots;
    hasSideChannel = false;
    JobSettings limits = settings.job();
    timeout = limits.timeout();
    liveness = limits.liveness();
    joinTimeout = limits.joinTimeout();
    Duration limit =
        Duration.ofMillis(Math.clamp(liveness.toMillis(), LEAST_EPOCH_MILLIS, MOST_EPOCH_MILLIS));
    connections = ConnectionManager.start(port, membership, mailbox, liveness);
    startup = new StartupExchange(this, connections, limit, calledOff);
  }

  /**
   * Blocks until every rank has joined. A job of one rank opens no socket.
   *
   * @throws IllegalArgumentException if the settings are incomplete or malformed
   * @throws dev.weft.WeftException if the job does not form
   */
  public static ControlPlane join(Config config) {
    return connect(new ControlPlane(config, null));
  }

  /** The same for the first epoch of an elastic job, unless the watch finds the job running. */
  public static ControlPlane joinElastic(Config config, RunningJobWatch watch) {
    return connect(new ControlPlane(config, watch));
  }

  /**
   * Blocks until the members of a later epoch have connected.
   *
   * @param slots see {@link #slots}
   * @param calledOff ends every wait of the epoch's start-up
   */
  public static ControlPlane joinEpoch(
      Settings settings,
      MemberPort port,
      Membership membership,
      List<Integer> slots,
      BooleanSupplier calledOff) {
    return connect(new ControlPlane(settings, port, membership, slots, calledOff));
  }

  private static ControlPlane connect(ControlPlane control) {
    try {
      if (control.startup != null && control.connections != null) {
        // Links the lambda that closing needs, while the heap has room for that.
        var unused = control.connections.whenAll(FLUSHED, new CompletableFuture<>());
        // No peer asks before it has finished joining, which needs this rank's next steps.
        control.descriptions.serve();
        control.startup.connect();
        control.findLocalPeers(control.connections);
      }
      return control;
    } catch (RuntimeException | Error e) {
      try {
        control.failIfExhausted(e);
      } finally {
        control.close();
      }
      throw e;
    }
  }

  private void findLocalPeers(ConnectionManager manager) {
    byte[] own = LocalProcessProbe.describeSelf();
    publish(LocalProcessProbe.SERVICE, own);
    shareDescriptions();
    for (int rank = 0; rank < size(); rank++) {
      if (rank != rank()) {
        Member peer = member(rank);
        byte[] theirs = description(rank, LocalProcessProbe.SERVICE);
        LocalProcessProbe probe = LocalProcessProbe.of(own, theirs, peer.address());
        if (probe != null) {
          manager.addProbe(peer, probe);
        }
      }
    }
  }

  /** If start-up failed because this process ran out of something, tells the peers, and throws. */
  public void failIfExhausted(Throwable cause) {
    HeapReserve.makeRoom();
    if (!(cause instanceof WeftException) && ShortageException.describe(cause) != null) {
      WeftException failure = StartupErrors.exhausted(name(rank()), rank(), cause);
      throw startup == null ? failure : startup.announce(failure);
    }
  }

  @Override
  public int rank() {
    return membership.self().rank();
  }

  @Override
  public int size() {
    return membership.size();
  }

  /** This member, with the address that its membership gives it. */
  public Member self() {
    return membership.self();
  }

  @Override
  public List<Integer> slots() {
    return slots;
  }

  /** Null in a job of one that listens nowhere. */
  public @Nullable MemberPort port() {
    return connections == null ? null : connections.port;
  }

  /**
   * Whether no other host can reach this rank, now or after the job has grown. A job of one that
   * has a side channel does not count, since its framework may run a wider job in this JVM next.
   */
  public boolean isOnLoopback() {
    return connections == null ? !hasSideChannel : connections.port.isOnLoopback();
  }

  /** This epoch is the job's from now on. */
  public void makeCurrent() {
    if (connections != null) {
      connections.port.makeCurrent(connections);
    }
  }

  Member member(int rank) {
    return membership.member(rank);
  }

  @Override
  public Settings settings() {
    return settings;
  }

  @Override
  public long jobId() {
    return membership.jobId();
  }

  /** How long a call may wait for a peer. */
  public Duration timeout() {
    return timeout;
  }

  /** How long a rank waits for the others to form a group. */
  public Duration joinTimeout() {
    return joinTimeout;
  }

  @Override
  public Duration liveness() {
    return liveness;
  }

  @Override
  public String hostName(int rank) {
    return member(rank).address().host();
  }

  /** Such as "rank 2 on node7". */
  public String name(int rank) {
    return "rank " + rank + " on " + hostName(rank);
  }

  /** Whether this rank would encrypt its connections to a peer's best address. */
  public boolean wantsEncryptionWith(int peer) {
    return EncryptionWish.of(settings.encryption(), member(peer).address().socket().getAddress())
        .isForTls();
  }

  /** Whether a peer has reported a full heap, and has not been seen to get over that. */
  public boolean isOutOfHeap(int peer) {
    PeerSession session = session(peer);
    return session != null && session.isOutOfHeap();
  }

  @Override
  public void publish(String service, byte[] description) {
    descriptions.publish(service, description);
  }

  @Override
  public byte[] description(int rank, String service) {
    if (descriptions.get(rank, service) == null && startup != null && rank != rank()) {
      descriptions.request(rank, service);
      startup.awaitAnswer(rank, () -> descriptions.get(rank, service) != null);
    }
    byte[] description = descriptions.get(rank, service);
    if (description == null) {
      throw new IllegalStateException("this rank has published no description for " + service);
    }
    return description;
  }

  @Override
  public void shareDescriptions() {
    List<byte[]> all = allGather(descriptions.takeUnshared());
    for (int rank = 0; rank < all.size(); rank++) {
      descriptions.add(rank, all.get(rank));
    }
  }

  @Override
  public List<byte[]> allGather(byte[] mine) {
    return startup == null ? List.of(mine.clone()) : startup.allGather(mine);
  }

  @Override
  public void post(int peer, Topic topic, byte[] message) {
    if (peer == rank()) {
      mailbox.put(new Slot(member(peer), topic), message.clone());
      return;
    }
    send(peer, ConnectionManager.postFrame(topic, message));
  }

  @Override
  public byte @Nullable [] take(int peer, Topic topic) {
    return mailbox.take(new Slot(member(peer), topic));
  }

  @Override
  public void serve(Topic topic, Service service) {
    mailbox.serve(topic, service);
  }

  @Override
  public CompletableFuture<DataConnection> connect(int peer, Topic topic) {
    ConnectionManager manager = connectionsTo(peer);
    Slot slot = new Slot(member(peer), topic);
    CompletableFuture<DataConnection> future = new CompletableFuture<>();
    var unused =
        future.whenComplete(
            (stream, failure) -> {
              if (failure instanceof CancellationException) {
                forget(peer, topic);
              }
            });
    manager.loop.execute(() -> manager.connectData(slot, future));
    if (closed.get()) {
      future.completeExceptionally(new IOException("this rank has left the job"));
    }
    return future;
  }

  @Override
  public void forget(int peer, Topic topic) {
    Slot slot = new Slot(member(peer), topic);
    mailbox.forget(slot);
    ConnectionManager manager = connections;
    if (manager != null) {
      execute(() -> manager.forget(slot));
    }
  }

  /** Null in a job of one, which listens nowhere. */
  public @Nullable ObserverPort observerPort() {
    return connections == null ? null : connections.observers;
  }

  /** Sets the one listener, which first gets the notices that came before it. */
  public void listen(Listener listener) {
    ConnectionManager manager = connections;
    if (manager != null) {
      execute(() -> manager.listen(listener));
    }
  }

  /** Sends to a peer's listener without blocking, in order with {@link #post}. */
  public void tell(int peer, byte[] notice) {
    send(peer, ConnectionManager.noticeFrame(notice));
  }

  /** Keeps a connection to the peer from now on, so that its {@link #peerState} is known. */
  public void watch(int peer) {
    ConnectionManager manager = connectionsTo(peer);
    Member member = member(peer);
    execute(() -> manager.session(member).ensureConnected());
  }

  @Override
  public PeerState peerState(int peer) {
    PeerSession session = session(peer);
    return session == null ? PeerState.PRESENT : session.state();
  }

  /** Whether a peer is silent, or about to be. */
  public boolean isQuiet(int peer) {
    PeerSession session = session(peer);
    return session != null && session.isQuiet();
  }

  /** For how long a peer has not answered a ping. */
  public long unansweredNanos(int peer) {
    PeerSession session = session(peer);
    return session == null ? 0 : session.unansweredNanos();
  }

  /** Whether this host's kernel can see the peer. */
  public boolean isLocal(int peer) {
    return connections != null && connections.probe(member(peer)) != null;
  }

  /** Whether messages of a peer may still be under way to this rank. */
  public boolean isConnected(int peer) {
    PeerSession session = session(peer);
    return session != null && session.isConnected();
  }

  /** What keeps this process from connecting to a peer, if anything does. */
  public @Nullable ShortageException shortageTowards(int peer) {
    PeerSession session = session(peer);
    return session == null ? null : session.shortage();
  }

  /** The peers that are proven to be gone, with those of this host that were never watched. */
  public List<Integer> gonePeers() {
    List<Integer> gone = new ArrayList<>();
    for (int peer = 0; connections != null && peer < size(); peer++) {
      LocalProcessProbe probe = session(peer) == null ? connections.probe(member(peer)) : null;
      if (probe == null ? peerState(peer).isGone() : probe.hasEnded()) {
        gone.add(peer);
      }
    }
    return gone;
  }

  private @Nullable PeerSession session(int peer) {
    return connections == null || peer < 0 || peer >= size()
        ? null
        : connections.existingSession(member(peer));
  }

  /** The peers that this rank watches, and those that watch it. */
  public List<Integer> knownPeers() {
    return connections == null ? List.of() : connections.knownPeers();
  }

  boolean wasConnected(int peer) {
    PeerSession session = session(peer);
    return session != null && session.wasConnected();
  }

  /** The latest notable pause of this process, of no length if there was none. */
  public Pause lastPause() {
    return connections == null ? new Pause(System.nanoTime(), 0) : connections.lastPause();
  }

  /** Waits, for a bounded time, until what has been sent is with the operating system. */
  public void flush() {
    ConnectionManager manager = connections;
    if (manager != null) {
      manager.loop.setUrgent(true);
      try {
        awaitAll(FLUSHED, FLUSH_MILLIS);
      } finally {
        manager.loop.setUrgent(false);
      }
    }
  }

  /** Leaves the job in bounded time. What was sent before still reaches peers that are well. */
  @Override
  public void close() {
    ConnectionManager manager = connections;
    if (closed.compareAndSet(false, true) && manager != null) {
      try {
        manager.loop.execute(leave);
        flush();
        awaitAll(DISCONNECTED, DISCONNECT_MILLIS);
      } finally {
        try {
          if (manager.port.isElastic()) {
            HeapReserve.insist(detachSoon);
          }
        } finally {
          manager.port.release();
        }
      }
    }
  }

  private void leave() {
    Objects.requireNonNull(connections).leave();
  }

  private void detach() {
    Objects.requireNonNull(connections).detach();
  }

  private void detachSoon() {
    Objects.requireNonNull(connections).loop.execute(detach);
  }

  private void awaitAll(Predicate<PeerSession> condition, long millis) {
    ConnectionManager manager = connections;
    if (manager != null && manager.loop.isRunning()) {
      CompletableFuture<Boolean> done = new CompletableFuture<>();
      FutureTask<Boolean> begun = new FutureTask<>(manager.whenAll(condition, done), true);
      manager.loop.execute(begun);
      // The limit is for peers. This rank's own thread gets longer to be scheduled.
      long start = System.nanoTime();
      while (!UninterruptibleWait.await(begun, POLL_NANOS)) {
        if (manager.loop.isStarved() || System.nanoTime() - start > EventLoop.STALL_NANOS) {
          break;
        }
      }
      if (begun.isDone()) {
        UninterruptibleWait.await(done, TimeUnit.MILLISECONDS.toNanos(millis));
      }
      done.complete(false);
    }
  }

  private void send(int peer, byte[] frame) {
    ConnectionManager manager = connectionsTo(peer);
    if (frame.length > FramedSocket.MEMBER_LIMIT) {
      throw new IllegalArgumentException(
          frame.length + " bytes are too many for the control plane");
    }
    Member member = member(peer);
    execute(() -> manager.session(member).send(frame));
  }

  private void execute(Runnable task) {
    if (connections != null && !closed.get()) {
      connections.loop.execute(task);
    }
  }

  private ConnectionManager connectionsTo(int peer) {
    if (connections == null || peer < 0 || peer >= size() || peer == rank()) {
      throw new IllegalArgumentException("rank " + rank() + " has no peer " + peer);
    }
    return connections;
  }
}
