package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.recorder.Recorder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One rank's view of failures in all of its groups. It spreads verdicts and answers other ranks'
 * questions on the side channel's thread, whatever the rank's own threads are doing. Its lock
 * guards all the state of this package, and is never held while waiting.
 */
public final class FailureCoordinator implements AutoCloseable, ControlPlane.Listener {
  private static final int MOST_DORMANT = 1024;
  private static final long LEAST_PATIENCE = TimeUnit.SECONDS.toNanos(1);
  private static final int PATIENCE_PER_LIVENESS = 40;

  final ControlPlane control;
  final FailureDumpWriter dumps;
  final FailureNotifier notifier;
  final ProvenExits exits;
  final Deliveries deliveries;

  /** Made in advance, for when the heap has no room for them. */
  private final Failure noHeap;

  final Failure noHeapAbort;

  final WeftException noHeapError;

  final Map<Long, PeerQuery<?>> surveys = new ConcurrentHashMap<>();
  final AtomicLong surveyNumbers = new AtomicLong();

  /** How long a live rank may take to answer a question. */
  final long patience;

  private final List<GroupHealth> watches = new ArrayList<>();

  /** Groups that are open here, and those with votes, which must never be forgotten. */
  private final Map<Long, GroupRecord> kept = new HashMap<>();

  private final SequencedMap<Long, GroupRecord> dormant = new LinkedHashMap<>();
  private final Thread exitHook = new Thread(this::exit, "weft-exit");

  /** Whether some ledger has news that there was no memory to pass on. */
  private boolean backlog;

  public FailureCoordinator(ControlPlane control, Recorder recorder) {
    this.control = control;
    dumps = new FailureDumpWriter(recorder, control.rank());
    notifier = new FailureNotifier(control);
    exits = new ProvenExits(control);
    deliveries = new Deliveries(this);
    String exhausted = control.name(control.rank()) + " " + ShortageException.NO_HEAP;
    noHeap = new Failure(Failure.Kind.GIVEN_UP, exhausted, List.of(control.rank()));
    noHeapAbort = new Failure(Failure.Kind.ABORT, exhausted, noHeap.culprits());
    noHeapError = noHeap.toException(exhausted + ". If the call was in place, its input is gone");
    patience = Math.max(LEAST_PATIENCE, control.liveness().toNanos() / PATIENCE_PER_LIVENESS);
    if (control.size() > 1) {
      unlessExiting(() -> Runtime.getRuntime().addShutdownHook(exitHook));
      control.listen(this);
    }
  }

  /** Starts watching a group, which was split from {@code parent} unless that is null. */
  public synchronized GroupHealth watch(GroupId group, @Nullable GroupHealth parent) {
    GroupRecord record = keep(ledger(group.id()));
    GroupHealth health = new GroupHealth(this, record, group, parent);
    record.health = health;
    watches.add(health);
    if (record.failure != null) {
      health.raise(record.failure);
    } else if (parent != null && parent.record.abort != null) {
      fail(record, parent.record.abort);
    }
    health.detector.begin();
    return health;
  }

  void release(GroupHealth health) {
    GroupRecord record = health.record;
    watches.remove(health);
    for (int i = 0; i < watches.size(); i++) {
      watches.get(i).earlierFailure.closed(record.id);
    }
    record.health = null;
    record.departures.clear();
    if (record.acceptor == null) {
      dormant.put(record.id, record);
      kept.remove(record.id);
    }
  }

  GroupRecord ledger(long id) {
    GroupRecord record = kept.get(id);
    if (record == null) {
      record = dormant.computeIfAbsent(id, GroupRecord::new);
    }
    while (dormant.size() > MOST_DORMANT) {
      dormant.pollFirstEntry();
    }
    return record;
  }

  GroupRecord keep(GroupRecord record) {
    kept.put(record.id, record);
    dormant.remove(record.id);
    return record;
  }

  /** Adopts the first verdict on a group, and spreads it through the job. It needs no memory. */
  synchronized void fail(GroupRecord record, Failure failure) {
    boolean first = record.failure == null;
    if (first) {
      record.failure = failure;
      deliveries.noteFailure(failure);
    }
    if (failure.kind() == Failure.Kind.ABORT && record.abort == null) {
      record.abort = failure;
    }
    // Before any caller wakes, so that the verdict is ahead of the goodbye that may follow.
    publish(record);
    if (first) {
      dumps.writeSoon(failure.message());
      if (record.health != null) {
        record.health.raise(failure);
      }
    }
    for (int i = 0; failure.kind() == Failure.Kind.ABORT && i < watches.size(); i++) {
      GroupHealth health = watches.get(i);
      if (health.descendsFrom(record.id) && health.record.abort == null) {
        fail(health.record, failure);
      }
    }
  }

  /** Passes on a ledger's news, now or once there is memory for it. */
  private void publish(GroupRecord record) {
    try {
      if (record.failure != null && !record.failureTold) {
        notifier.tellContacts(record.failure.encode(MessageType.FAILED.about(record.id)));
        record.failureTold = true;
        record.abortTold = record.failure.kind() == Failure.Kind.ABORT;
      }
      if (record.abort != null && !record.abortTold) {
        notifier.tellContacts(record.abort.encode(MessageType.FAILED.about(record.id)));
        record.abortTold = true;
      }
      if (record.acceptor != null && record.acceptor.decision != null) {
        publishDecision(record, record.acceptor, record.acceptor.decision);
      }
    } catch (RuntimeException | Error e) {
      if (!HeapReserve.isOutOfMemory(e)) {
        throw e;
      }
      backlog = true;
    }
  }

  private void publishDecision(
      GroupRecord record, PaxosAcceptor acceptor, List<Integer> survivors) {
    if (!record.decisionTold) {
      notifier.tellMembers(record, MessageType.DECIDED.about(record.id).putRanks(survivors));
      record.decisionTold = true;
    }
    // The others must not wait in the new group for a rank that gave up before it got there.
    if (acceptor.mind == PaxosAcceptor.Mind.OUT && !record.successorTold) {
      GroupRecord successor = ledger(GroupId.shrunkId(record.id));
      Departure departure = new Departure(Departure.Manner.CLOSED, 0, 0, 0, acceptor.excuse);
      successor.farewell = peer -> departure;
      control.contacts().forEach(peer -> notifier.tellFarewell(successor, peer));
      record.successorTold = true;
    }
  }

  /** A goodbye must not overtake other news: it would prove that there is none. */
  private void publishBacklog() {
    if (backlog) {
      List<GroupRecord> all = new ArrayList<>(kept.values());
      all.addAll(dormant.values());
      backlog = false;
      for (int i = 0; i < all.size(); i++) {
        publish(all.get(i));
      }
    }
  }

  /** The verdict on an error of this rank's own. It needs no memory. */
  Failure ownError(Failure.Kind kind, Throwable error) {
    try {
      return Failure.ofError(kind, control.rank(), control.name(control.rank()), error);
    } catch (OutOfMemoryError full) {
      return kind == Failure.Kind.ABORT ? noHeapAbort : noHeap;
    }
  }

  /** The program is being told of a group's failure, and may stop calling the others for that. */
  synchronized void suspect(GroupHealth failed, Failure failure) {
    deliveries.noteReported();
    for (int i = 0; i < watches.size(); i++) {
      if (!watches.get(i).equals(failed)) {
        watches.get(i).earlierFailure.renew(failed.record.id, failure);
      }
    }
  }

  synchronized void recovered(GroupRecord shrunk) {
    for (int i = 0; i < watches.size(); i++) {
      watches.get(i).earlierFailure.recovered(shrunk.id);
    }
  }

  /** Returns whether another inquiry into the group had begun before. */
  synchronized boolean beginInquiry(GroupRecord record) {
    boolean begun = record.inquiryBegun;
    if (!begun) {
      notifier.tellContacts(MessageType.INQUIRING.about(record.id));
      record.inquiryBegun = true;
    }
    return begun;
  }

  /** Why a peer is not making its calls, if that is because it waits for this rank in shrink(). */
  @Nullable Failure shrinkAwaitingUs(int peer) {
    for (GroupHealth health : watches) {
      PaxosAcceptor acceptor = health.record.acceptor;
      if (acceptor != null
          && acceptor.shrinking.get(peer)
          && acceptor.mind == PaxosAcceptor.Mind.UNDECIDED
          && acceptor.decision == null) {
        String what = control.name(peer) + " waits in shrink() of group " + health.group.name();
        Failure first = health.failure();
        return first == null
            ? new Failure(Failure.Kind.GIVEN_UP, what, List.of(peer))
            : first.behind(what);
      }
    }
    return null;
  }

  void tell(int rank, byte[] notice) {
    if (rank == control.rank()) {
      received(rank, new MessageDecoder(notice));
    } else {
      control.tell(rank, notice);
    }
  }

  @Override
  public synchronized void received(int peer, MessageDecoder in) {
    MessageType notice = in.getChoice(MessageType.values());
    GroupRecord record = ledger(in.getLong());
    switch (notice) {
      case FAILED -> fail(record, Failure.decode(in, control.size()));
      case DEPARTED -> {
        record.departures.put(peer, Departure.decode(in, control.size()));
        if (record.health != null && record.health.detector.isMember(peer)) {
          record.health.someoneLeft = true;
          record.health.detector.checkDeparted(peer);
        }
      }
      case EXITING -> exits.promised(peer, Failure.decodeOptional(in, control.size()));
      case WAITING -> notifier.tellNews(record, peer);
      case INQUIRING -> beginInquiry(record);
      case SHRINKING -> keep(record).voter().shrinking.set(peer);
      case DECIDED -> decide(record, in.getRanks(control.size()));
      case ANSWER -> {
        PeerQuery<?> query = surveys.get(in.getLong());
        if (query != null) {
          query.answered(peer, in);
        }
      }
      case ASK_STATUS, ASK_STANCE, ASK_PROMISE, ASK_VOTE -> answer(peer, notice, record, in);
    }
  }

  private void answer(int peer, MessageType question, GroupRecord record, MessageDecoder in) {
    MessageEncoder answer = MessageType.ANSWER.about(record.id).putLong(in.getLong());
    if (record.health != null) {
      record.health.queues.all().forEach(record.health.detector::checkBuffers);
    }
    notifier.tellNews(record, peer);
    if (question == MessageType.ASK_STATUS) {
      status(record, in.getLong()).encode(answer);
    } else {
      keep(record).voter().answer(question, peer, in, answer, record, control, exits);
    }
    tell(peer, answer.toBytes());
  }

  synchronized void decide(GroupRecord record, List<Integer> survivors) {
    PaxosAcceptor acceptor = keep(record).voter();
    if (acceptor.decision == null) {
      acceptor.decision = survivors;
    }
    publish(record);
  }

  /** This rank has called shrink(), but will not be in the new group. */
  synchronized void forgo(GroupRecord record, @Nullable Failure excuse) {
    // With no voter it has told nobody, and is waited for until it closes the group.
    if (record.acceptor != null) {
      record.acceptor.mind = PaxosAcceptor.Mind.OUT;
      record.acceptor.excuse = excuse;
      publish(record);
    }
  }

  private RankStatus status(GroupRecord record, long sequence) {
    List<RankStatus.Wait> waits = RunningCalls.of(watches);
    ControlPlane.Pause pause = control.lastPause();
    boolean recent = System.nanoTime() - pause.end() < control.timeout().toNanos();
    long paused = recent && pause.nanos() > patience / 2 ? pause.nanos() : 0;
    GroupHealth health = record.health;
    if (health == null) {
      long completed = record.farewell == null ? 0 : record.farewell.apply(0).collectives();
      return new RankStatus(completed, null, waits, List.of(), paused, null);
    }
    return health.queues.status(sequence, waits, paused, health.earlierFailure.cause());
  }

  @Override
  public synchronized void changed(int peer, PeerState state) {
    for (GroupHealth health : watches) {
      health.detector.checkPresence(peer);
    }
  }

  @Override
  public synchronized void exhausted(Throwable shortage, boolean lasting) {
    for (GroupHealth health : watches) {
      if (!health.raised() && (lasting || health.queues.isBusy())) {
        fail(health.record, ownError(Failure.Kind.GIVEN_UP, shortage));
      }
    }
  }

  @Override
  public synchronized void tick() {
    publishBacklog();
    for (GroupHealth health : watches) {
      health.detector.round();
    }
  }

  /** Throws unless all that this rank sent, in groups that are now closed, has arrived. */
  public void awaitDeliveries() {
    WeftException loss = deliveries.await(() -> {});
    if (loss != null) {
      throw loss;
    }
  }

  private void exit() {
    HeapReserve.makeRoom();
    try {
      // A receiver that first waits for another call of this rank must not wait for its exit.
      WeftException loss = deliveries.await(() -> depart(Departure.Manner.CLOSED));
      if (loss != null) {
        // Logging may have been shut down by a hook of its own.
        System.err.println("weft: " + loss.getMessage());
      }
    } finally {
      announceExit();
    }
  }

  private synchronized void depart(Departure.Manner manner) {
    for (GroupHealth health : watches) {
      if (!health.queues.isBusy()) {
        health.depart(manner);
      }
    }
  }

  /** A program that ends without closing its groups should not fail peers that are finishing. */
  private void announceExit() {
    synchronized (this) {
      publishBacklog();
      Failure cause = null;
      for (GroupHealth health : watches) {
        cause = cause == null ? health.earlierFailure.cause() : cause;
      }
      depart(Departure.Manner.EXITING);
      exits.promised(control.rank(), cause);
      if (!backlog) {
        notifier.tellContacts(Failure.encodeOptional(cause, MessageType.EXITING.about(0)));
      }
    }
    control.flush();
    dumps.finishPending();
  }

  @Override
  public void close() {
    synchronized (this) {
      publishBacklog();
    }
    if (control.size() > 1) {
      unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(exitHook));
    }
    dumps.close();
  }

  private static void unlessExiting(Runnable changeHooks) {
    try {
      changeHooks.run();
    } catch (IllegalStateException exiting) {
      // The hooks are already running, and can no longer be changed.
    }
  }
}
