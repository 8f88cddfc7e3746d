package dev.weft.bootstrap;

import dev.weft.bootstrap.Mailbox.Slot;
import dev.weft.os.HeapReserve;
import dev.weft.os.ShortageException;
import java.nio.channels.SocketChannel;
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
final class Switchboard {
  static final int POST = Contact.FIRST_MESSAGE;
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
  private final Handshake.Secret secret;
  private final Roster roster;
  private final Mailbox mailbox;
  private final Streams streams;

  private final long tick;
  private final Map<Integer, Contact> contacts = new ConcurrentHashMap<>();
  private final List<Runnable> unheard = new ArrayList<>();
  private final Semaphore news = new Semaphore(0);
  private Job.@Nullable Listener listener;
  private volatile @Nullable LocalProbe[] probes;
  private EventLoop.@Nullable Timer nextTick;
  private boolean leaving;
  private long clock;
  private long clockRead = System.nanoTime();
  private long unacceptedSince;
  private long lastUnaccepted = Long.MIN_VALUE / 2;
  private volatile long lastTick = System.nanoTime();
  private volatile Job.Pause pause = new Job.Pause(lastTick, 0);

  Switchboard(
      EventLoop loop, Handshake.Secret secret, Roster roster, Mailbox mailbox, Duration liveness) {
    this.loop = loop;
    this.secret = secret;
    this.roster = roster;
    this.mailbox = mailbox;
    long limit = liveness.toNanos();
    tick = Math.clamp(limit / 8, SHORTEST_TICK, LONGEST_TICK);
    pingNanos = Math.min(limit / 8, LONGEST_PING);
    silenceNanos = limit + pingNanos;
    quietNanos = Math.max(limit / 2, limit - pingNanos - (2 * tick));
    probes = new LocalProbe[roster.size()];
    streams = new Streams(loop, secret, roster, mailbox);
  }

  void open() {
    loop.watchMemory(this::ranOutOfMemory, silenceNanos / 2);
    roster.door().open(this::receive, this::cannotAccept);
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
    @Nullable LocalProbe[] found = new LocalProbe[roster.size()];
    byte[] own = identities.get(roster.rank());
    for (int peer = 0; peer < found.length; peer++) {
      if (peer != roster.rank()) {
        found[peer] = LocalProbe.of(own, identities.get(peer), roster.cards().get(peer));
      }
    }
    probes = found;
  }

  /** For any thread. */
  @Nullable LocalProbe probe(int peer) {
    return probes[peer];
  }

  /** Gives the listener everything that it has missed. */
  void listen(Job.Listener next) {
    listener = next;
    unheard.forEach(Runnable::run);
    unheard.clear();
  }

  Contact contact(int peer) {
    return contacts.computeIfAbsent(peer, unused -> new Contact(this, peer));
  }

  /** For any thread. */
  @Nullable Contact known(int peer) {
    return contacts.get(peer);
  }

  /** For any thread. */
  List<Integer> knownPeers() {
    return List.copyOf(contacts.keySet());
  }

  Dial dial(int peer, Dial.Outcome outcome) {
    Hello hello = roster.hello(Hello.Purpose.CONTROL, peer, NO_TOPIC);
    return new Dial(loop, secret, roster.cards().get(peer).address(), hello, outcome);
  }

  void connect(Slot slot, CompletableFuture<SocketChannel> future) {
    Contact contact = contact(slot.peer());
    contact.reach();
    streams.request(slot, future);
    if (contact.presence().isLost()) {
      streams.peerLost(slot.peer());
    }
  }

  void forget(Slot slot) {
    streams.forget(slot);
  }

  private void receive(Door.Visitor visitor) {
    Hello hello = visitor.hello();
    if (hello.purpose() == Hello.Purpose.JOIN) {
      visitor.refuse("this port belongs to a rank of a running job, not to a coordinator");
    } else if (hello.jobId() != roster.jobId()
        || hello.worldSize() != roster.size()
        || hello.to() != roster.rank()) {
      visitor.refuse("rank " + hello.from() + " belongs to another job or an earlier attempt");
    } else if (hello.purpose() == Hello.Purpose.CONTROL) {
      Contact contact = contact(hello.from());
      contact.adopt(visitor.admit());
      if (leaving) {
        contact.leave();
      }
    } else if (leaving) {
      visitor.decline("rank " + roster.rank() + " has left the job");
    } else {
      streams.arrived(visitor);
    }
  }

  void received(int peer, int type, Decoder frame) {
    if (type == POST) {
      mailbox.put(new Slot(peer, new Topic(frame.getText(), frame.getLong())), frame.getBytes());
      wake();
    } else if (type == NOTICE) {
      notice(peer, frame.getBytes());
    } else {
      throw new Decoder.MalformedException("a frame has the unknown type " + type);
    }
  }

  private void notice(int peer, byte[] notice) {
    if (listener == null) {
      unheard.add(() -> notice(peer, notice));
    } else {
      listener.received(peer, new Decoder(notice));
    }
  }

  void changed(int peer, Presence presence) {
    if (presence.isLost()) {
      streams.peerLost(peer);
    }
    wake();
    if (listener != null) {
      listener.changed(peer, presence);
    }
  }

  private void cannotAccept(ShortageException shortage) {
    long now = now();
    unacceptedSince = now - lastUnaccepted > LONGEST_PING ? now : unacceptedSince;
    lastUnaccepted = now;
    streams.cannotAccept(shortage);
    // The caller may be a peer, which would soon take this rank for silent.
    if (listener != null && now - unacceptedSince > silenceNanos / 2) {
      listener.exhausted(shortage, true);
    }
  }

  private void ranOutOfMemory(Throwable cause, boolean lasting) {
    // The listener comes first, so that its verdict is ahead of the links that break.
    if (listener != null && (lasting || streams.isConnecting())) {
      listener.exhausted(cause, lasting);
    }
    streams.ranOutOfMemory(cause);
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
      pause = pause.orLater(new Job.Pause(now, overdue));
    }
    lastTick = now;
    long time = now();
    for (Contact contact : contacts.values()) {
      contact.age(time);
    }
    for (Contact contact : contacts.values()) {
      contact.check(time);
    }
    if (listener != null) {
      listener.tick();
    }
  }

  /** For any thread. It counts a pause that the event loop has not yet woken from. */
  Job.Pause lastPause() {
    long since = lastTick;
    long now = System.nanoTime();
    long overdue = now - since - tick;
    return overdue > tick ? pause.orLater(new Job.Pause(now, overdue)) : pause;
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
    streams.close();
    contacts.values().forEach(Contact::leave);
  }

  /** Completes the future once the condition holds for every contact. */
  void whenAll(Predicate<Contact> condition, CompletableFuture<Boolean> done) {
    if (contacts.values().stream().allMatch(condition)) {
      done.complete(true);
    } else if (!done.isDone()) {
      loop.after(TimeUnit.MILLISECONDS.toNanos(1), () -> whenAll(condition, done));
    }
  }
}
