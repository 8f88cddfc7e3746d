package dev.weft.internal.control;

import dev.weft.Config;
import dev.weft.WeftException;
import dev.weft.internal.config.JobSettings;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.ByteStream;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.os.UninterruptibleWait;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One rank's membership of a job, and its side channel to the others. Safe for several threads. */
public final class ControlPlane implements ControlChannel, AutoCloseable {
  private static final long FLUSH_MILLIS = 3_000;
  private static final long PARTING_MILLIS = 250;
  private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** Hears from the other ranks, on the side channel's thread, which it must never block. */
  public interface Listener {
    void received(int peer, MessageDecoder notice);

    void changed(int peer, PeerState state);

    /**
     * The side channel ran out of memory or descriptors. If that is lasting, peers will soon take
     * this rank for silent. If not, only calls that are running now are affected.
     */
    void exhausted(Throwable shortage, boolean lasting);

    /** Called several times a second. */
    void tick();
  }

  /**
   * A stretch in which this process did not run.
   *
   * @param end when it ended, by {@link System#nanoTime}
   * @param nanos how long it was
   */
  public record Pause(long end, long nanos) {
    /** A hiccup does not hide a long pause that has only just ended. */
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
  private final long jobId;
  private final @Nullable ControlState network;
  private final @Nullable StartupExchange startup;

  private ControlPlane(Config config) {
    settings = new Settings(config.variables());
    JobSettings limits = settings.job();
    timeout = limits.timeout();
    liveness = limits.liveness();
    joinTimeout = limits.joinTimeout();
    network = ControlState.meet(config, settings, mailbox, joinTimeout, liveness);
    jobId = network == null ? ThreadLocalRandom.current().nextLong() : network.roster().jobId();
    startup =
        network == null
            ? null
            : new StartupExchange(this, network.board(), network.roster(), joinTimeout);
  }

  /**
   * Blocks until every rank has joined. A job of one rank opens no socket.
   *
   * @throws IllegalArgumentException if the settings are incomplete or malformed
   * @throws dev.weft.WeftException if the job does not form
   */
  public static ControlPlane join(Config config) {
    ControlPlane control = new ControlPlane(config);
    try {
      if (control.startup != null && control.network != null) {
        // Peers can ask only after the all-gather below, which needs this rank.
        control.descriptions.serve();
        control.startup.connect();
        control
            .network
            .board()
            .findLocalPeers(control.startup.allGather(LocalProcessProbe.identity()));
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

  /** If start-up failed because this process ran out of something, tells the peers, and throws. */
  public void failIfExhausted(Throwable cause) {
    HeapReserve.makeRoom();
    if (!(cause instanceof WeftException) && ShortageException.describe(cause) != null) {
      WeftException failure = StartupExchange.exhausted(name(rank()), rank(), cause);
      throw startup == null ? failure : startup.announce(failure);
    }
  }

  @Override
  public int rank() {
    return network == null ? 0 : network.roster().rank();
  }

  @Override
  public int size() {
    return network == null ? 1 : network.roster().size();
  }

  @Override
  public Settings settings() {
    return settings;
  }

  @Override
  public long jobId() {
    return jobId;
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
    return network == null ? LocalAddresses.hostName() : network.roster().cards().get(rank).host();
  }

  /** Such as "rank 2 on node7". */
  public String name(int rank) {
    return "rank " + rank + " on " + hostName(rank);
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
      mailbox.put(new Slot(peer, topic), message.clone());
      return;
    }
    MessageEncoder frame = ResendQueue.frame(ConnectionManager.POST);
    send(peer, frame.putText(topic.service()).putLong(topic.id()).putBytes(message).toBytes());
  }

  @Override
  public byte @Nullable [] take(int peer, Topic topic) {
    return mailbox.take(new Slot(peer, topic));
  }

  @Override
  public void serve(Topic topic, Service service) {
    mailbox.serve(topic, service);
  }

  @Override
  public CompletableFuture<ByteStream> connect(int peer, Topic topic) {
    ControlState net = networkTo(peer);
    Slot slot = new Slot(peer, topic);
    CompletableFuture<ByteStream> future = new CompletableFuture<>();
    var unused =
        future.whenComplete(
            (channel, failure) -> {
              if (failure instanceof CancellationException) {
                forget(peer, topic);
              }
            });
    net.loop().execute(() -> net.board().connect(slot, future));
    if (closed.get()) {
      future.completeExceptionally(new IOException("this rank has left the job"));
    }
    return future;
  }

  @Override
  public void forget(int peer, Topic topic) {
    Slot slot = new Slot(peer, topic);
    mailbox.forget(slot);
    ControlState net = network;
    if (net != null) {
      execute(() -> net.board().forget(slot));
    }
  }

  /** Sets the one listener, which first gets the notices that came before it. */
  public void listen(Listener listener) {
    ControlState net = network;
    if (net != null) {
      execute(() -> net.board().listen(listener));
    }
  }

  /** Sends to a peer's listener without blocking, in order with {@link #post}. */
  public void tell(int peer, byte[] notice) {
    send(peer, ResendQueue.frame(ConnectionManager.NOTICE).putBytes(notice).toBytes());
  }

  /** Keeps a connection to the peer from now on, so that its {@link #presence} is known. */
  public void watch(int peer) {
    ControlState net = networkTo(peer);
    execute(() -> net.board().contact(peer).reach());
  }

  @Override
  public PeerState presence(int peer) {
    PeerSession session = contact(peer);
    return session == null ? PeerState.PRESENT : session.presence();
  }

  /** Whether a peer is silent, or about to be. */
  public boolean isQuiet(int peer) {
    PeerSession session = contact(peer);
    return session != null && session.isQuiet();
  }

  /** Whether this host's kernel can see the peer. */
  public boolean isLocal(int peer) {
    return network != null && network.board().probe(peer) != null;
  }

  /** Whether words of a peer may still be under way to this rank. */
  public boolean isConnected(int peer) {
    PeerSession session = contact(peer);
    return session != null && session.isConnected();
  }

  /** What keeps this process from connecting to a peer, if anything does. */
  public @Nullable ShortageException shortageTowards(int peer) {
    PeerSession session = contact(peer);
    return session == null ? null : session.shortage();
  }

  /** The peers that are proven to be gone, with those of this host that were never watched. */
  public List<Integer> gonePeers() {
    List<Integer> gone = new ArrayList<>();
    for (int peer = 0; network != null && peer < size(); peer++) {
      LocalProcessProbe probe = contact(peer) == null ? network.board().probe(peer) : null;
      if (probe == null ? presence(peer).isGone() : probe.hasEnded()) {
        gone.add(peer);
      }
    }
    return gone;
  }

  private @Nullable PeerSession contact(int peer) {
    return network == null ? null : network.board().known(peer);
  }

  /** The peers that this rank watches, and those that watch it. */
  public List<Integer> contacts() {
    return network == null ? List.of() : network.board().knownPeers();
  }

  boolean hasMet(int peer) {
    PeerSession session = contact(peer);
    return session != null && session.hasMet();
  }

  /** The latest notable pause of this process, of no length if there was none. */
  public Pause lastPause() {
    return network == null ? new Pause(System.nanoTime(), 0) : network.board().lastPause();
  }

  /** Waits, for a bounded time, until what has been sent is with the operating system. */
  public void flush() {
    awaitAll(PeerSession::isFlushed, FLUSH_MILLIS);
  }

  /** Leaves the job in bounded time. What was sent before still reaches peers that are well. */
  @Override
  public void close() {
    ControlState net = network;
    if (closed.compareAndSet(false, true) && net != null) {
      try {
        net.loop().execute(net.board()::leave);
        flush();
        awaitAll(PeerSession::isParted, PARTING_MILLIS);
      } finally {
        net.loop().stop();
      }
    }
  }

  private void awaitAll(Predicate<PeerSession> condition, long millis) {
    ControlState net = network;
    if (net != null && net.loop().isRunning()) {
      CompletableFuture<Boolean> done = new CompletableFuture<>();
      FutureTask<Boolean> begun =
          new FutureTask<>(() -> net.board().whenAll(condition, done), true);
      net.loop().execute(begun);
      // The limit is for peers. This rank's own thread gets longer to be scheduled.
      long start = System.nanoTime();
      while (!UninterruptibleWait.await(begun, LOOK_NANOS)) {
        if (net.loop().isStarved() || System.nanoTime() - start > EventLoop.STALL_NANOS) {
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
    ControlState net = networkTo(peer);
    if (frame.length > FramedSocket.MEMBER_LIMIT) {
      throw new IllegalArgumentException(frame.length + " bytes are too many for the side channel");
    }
    execute(() -> net.board().contact(peer).send(frame));
  }

  private void execute(Runnable task) {
    if (network != null && !closed.get()) {
      network.loop().execute(task);
    }
  }

  private ControlState networkTo(int peer) {
    if (network == null || peer < 0 || peer >= size() || peer == rank()) {
      throw new IllegalArgumentException("rank " + rank() + " has no peer " + peer);
    }
    return network;
  }
}
