package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.recorder.Recorder;
import dev.weft.internal.recorder.dump.JobMembers;
import dev.weft.internal.shrink.AgreementMessage;
import dev.weft.internal.shrink.PeerView;
import dev.weft.internal.shrink.SurvivorAgreement;
import dev.weft.internal.status.Activity;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One rank's view of failures in all of its groups. It spreads verdicts and answers other ranks'
 * questions on the control plane's thread, whatever the rank's own threads are doing. Its lock
 * guards all the state of this package, and is never held while waiting.
 */
public final class FailureCoordinator implements AutoCloseable, ControlPlane.Listener {

  private static final long LEAST_ANSWER_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final int ANSWERS_PER_LIVENESS = 40;

  @SuppressWarnings(
      "UnnecessaryLambda") // Made in advance, as the heap may be full when it is needed.
  private static final Runnable SAY_NOTHING = () -> {};

  final ControlPlane control;
  final FailureDumpWriter dumps;
  final FailureNotifier notifier;
  final ProvenExits exits;
  final PeerView peers;
  final Deliveries deliveries;

  /** Made in advance, for when the heap has no room for them. */
  private final Failure noHeap;

  final Failure noHeapAbort;

  final WeftException noHeapError;

  final Map<Long, StatusQuery> queries = new ConcurrentHashMap<>();
  final AtomicLong queryNumbers = new AtomicLong();

  /** How long a live rank may take to answer a question. */
  final long answerNanos;

  private final List<GroupHealth> openGroups = new ArrayList<>();

  private final GroupRecords records = new GroupRecords();
  private final Runnable flush;
  private volatile boolean seenFailure;
  private final ExitHook exitHook = new ExitHook(this);

  public FailureCoordinator(ControlPlane control, Recorder recorder) {
    this.control = control;
    flush = control::flush;
    dumps = new FailureDumpWriter(recorder, control.rank());
    notifier = new FailureNotifier(control, records);
    exits = new ProvenExits(control);
    peers = new ControlPeerView(control, exits);
    deliveries = new Deliveries(this);
    String exhausted = control.name(control.rank()) + " " + ShortageException.NO_HEAP;
    noHeap = new Failure(Failure.Kind.GIVEN_UP, exhausted, List.of(control.rank()));
    noHeapAbort = new Failure(Failure.Kind.ABORT, exhausted, noHeap.culprits());
    noHeapError = noHeap.toException(exhausted + ". If the call was in place, its input is gone");
    answerNanos = Math.max(LEAST_ANSWER_NANOS, control.liveness().toNanos() / ANSWERS_PER_LIVENESS);
    recorder.describeMembersWith(this::members);
    exitHook.add();
    if (control.size() > 1) {
      control.listen(this);
    }
  }

  /** Starts watching a group, which was split from {@code parent} unless that is null. */
  public synchronized GroupHealth watch(GroupId group, @Nullable GroupHealth parent) {
    GroupRecord record = records.keep(records.of(group.id()));
    GroupHealth health = new GroupHealth(this, record, group, parent);
    record.health = health;
    openGroups.add(health);
    if (record.failure != null) {
      health.raise(record.failure);
    } else if (parent != null && parent.record.abort != null) {
      fail(record, parent.record.abort);
    }
    health.detector.begin();
    return health;
  }

  /** What this rank's groups are doing now. */
  public synchronized Activity activity() {
    return ActivityReader.read(this, openGroups);
  }

  private synchronized JobMembers members() {
    Map<String, List<Integer>> hosts = new LinkedHashMap<>();
    for (int rank = 0; rank < control.size(); rank++) {
      hosts.computeIfAbsent(control.hostName(rank), unused -> new ArrayList<>()).add(rank);
    }
    return new JobMembers(hosts, exits.orderly());
  }

  synchronized @Nullable Failure failureOf(long group) {
    return records.of(group).failure;
  }

  void release(GroupHealth health) {
    GroupRecord record = health.record;
    openGroups.remove(health);
    for (int i = 0; i < openGroups.size(); i++) {
      openGroups.get(i).earlierFailure.closed(record.id);
    }
    record.health = null;
    record.departures.clear();
    if (record.agreement != null) {
      record.agreement.close();
    }
    records.release(record);
  }

  /** This rank's part in the agreement on a group's survivors, which begins on first use. */
  SurvivorAgreement agreement(GroupRecord record) {
    if (record.agreement == null) {
      records.keep(record);
      record.agreement =
          new SurvivorAgreement(
              peers,
              new SurvivorAgreement.Output() {
                @Override
                public void send(int peer, AgreementMessage message) {
                  notifier.tell(record, peer, message);
                }

                @Override
                public void decided() {
                  notifier.publish(record);
                }
              });
      if (record.closed) {
        record.agreement.close();
      }
    }
    return record.agreement;
  }

  /** Adopts a verdict that this rank has reached, with the reason if a culprit's heap is full. */
  synchronized void conclude(GroupRecord record, Failure failure) {
    Failure verdict = failure;
    try {
      for (int culprit : failure.culprits()) {
        if (control.isOutOfHeap(culprit)
            && !verdict.message().contains(ShortageException.NO_HEAP)) {
          verdict =
              failure.adding(
                  "Before that, " + control.name(culprit) + " " + ShortageException.NO_HEAP);
        }
      }
    } catch (OutOfMemoryError full) {
      // The verdict stands without it.
    }
    fail(record, verdict);
  }

  /** Gets all news on its way, with the heap's reserve if need be. */
  void flushNews() {
    int tries = 0;
    while (!publishBacklog() && HeapReserve.prepareRetry(tries)) {
      tries++;
    }
    HeapReserve.insist(flush);
  }

  private synchronized boolean publishBacklog() {
    try {
      return notifier.publishBacklog();
    } catch (OutOfMemoryError full) {
      return false;
    }
  }

  /** Adopts the first verdict on a group, and spreads it through the job. It needs no memory. */
  synchronized void fail(GroupRecord record, Failure failure) {
    boolean first = record.failure == null;
    if (first) {
      record.failure = failure;
      seenFailure = true;
      deliveries.noteFailure(failure);
    }
    if (failure.kind() == Failure.Kind.ABORT && record.abort == null) {
      record.abort = failure;
    }
    // Before any caller wakes, so that the verdict is ahead of the goodbye that may follow.
    notifier.publish(record);
    if (first) {
      dumps.writeSoon(failure, record.health == null ? "" : record.health.group.name());
      if (record.health != null) {
        record.health.raise(failure);
      }
    }
    for (int i = 0; failure.kind() == Failure.Kind.ABORT && i < openGroups.size(); i++) {
      GroupHealth health = openGroups.get(i);
      if (health.descendsFrom(record.id) && health.record.abort == null) {
        fail(health.record, failure);
      }
    }
  }

  @Override
  public boolean hasSeenFailure() {
    return seenFailure;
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
  synchronized void noteReported(GroupHealth failed, Failure failure) {
    deliveries.noteReported();
    for (int i = 0; i < openGroups.size(); i++) {
      if (!openGroups.get(i).equals(failed)) {
        openGroups.get(i).earlierFailure.renew(failed.record.id, failure);
      }
    }
  }

  synchronized void recovered(GroupRecord shrunk) {
    for (int i = 0; i < openGroups.size(); i++) {
      GroupHealth health = openGroups.get(i);
      health.earlierFailure.recovered(shrunk.id);
      health.overcome |= health.raised() && health.record.id != GroupId.shrunkId(shrunk.id);
    }
  }

  /** Returns whether another diagnosis of the group had begun before. */
  synchronized boolean beginDiagnosis(GroupRecord record) {
    boolean begun = record.diagnosisBegun;
    if (!begun) {
      notifier.tellContacts(MessageType.DIAGNOSING.about(record.id));
      record.diagnosisBegun = true;
    }
    return begun;
  }

  /** Why a peer is not making its calls, if that is because it waits for this rank in shrink(). */
  @Nullable Failure shrinkAwaitingUs(int peer) {
    for (GroupHealth health : openGroups) {
      SurvivorAgreement agreement = health.record.agreement;
      if (agreement != null && agreement.isAwaitedBy(peer)) {
        String what = control.name(peer) + " waits in shrink() of group " + health.group.name();
        Failure first = health.failure();
        return first == null
            ? new Failure(Failure.Kind.GIVEN_UP, what, List.of(peer))
            : first.behind(what);
      }
    }
    return null;
  }

  void tell(int rank, byte[] message) {
    if (rank == control.rank()) {
      received(rank, new MessageDecoder(message));
    } else {
      control.tell(rank, message);
    }
  }

  @Override
  public synchronized void received(int peer, MessageDecoder in) {
    MessageType type = in.getChoice(MessageType.values());
    GroupRecord record = records.of(in.getLong());
    switch (type) {
      case FAILED -> fail(record, Failure.decode(in, control.size()));
      case DEPARTED -> {
        record.departures.put(peer, Departure.decode(in, control.size()));
        if (record.health != null && record.health.detector.isMember(peer)) {
          record.health.someoneLeft = true;
          record.health.detector.checkDeparted(peer);
        }
      }
      case EXITING -> exits.promised(peer, Failure.decodeOptional(in, control.size()));
      case WITNESSED -> exits.witnessed(in.getRanks(control.size()));
      case WAITING -> notifier.tellNews(record, peer);
      case DIAGNOSING -> beginDiagnosis(record);
      case AGREEMENT -> {
        AgreementMessage message = AgreementMessage.decode(in, control.size());
        if (message instanceof AgreementMessage.RollCall) {
          // The leader needs the verdict to know whom not to wait for.
          notifier.tellNews(record, peer);
        }
        agreement(record).receive(peer, message);
      }
      case ASK_STATUS -> answer(peer, record, in.getLong(), in.getLong());
      case STATUS -> {
        StatusQuery query = queries.get(in.getLong());
        if (query != null) {
          query.answered(peer, RankStatus.decode(in, control.size()));
        }
      }
    }
  }

  private void answer(int peer, GroupRecord record, long query, long sequence) {
    if (record.health != null) {
      for (QueueInspector.Entry queue : record.health.queues.all()) {
        record.health.detector.checkBuffers(queue);
      }
    }
    notifier.tellNews(record, peer);
    tell(
        peer,
        status(peer, record, sequence)
            .encode(MessageType.STATUS.about(record.id).putLong(query))
            .toBytes());
  }

  /** This rank has called shrink(), but will not be in the new group. */
  synchronized void giveUpShrink(GroupRecord record, @Nullable Failure ownError) {
    // With no agreement it has told nobody, and is waited for until it closes the group.
    if (record.agreement != null) {
      record.agreement.withdraw();
      record.gaveUpShrink = true;
      record.shrinkError = ownError;
      notifier.publish(record);
    }
  }

  private RankStatus status(int asker, GroupRecord record, long sequence) {
    List<RankStatus.Wait> waits = RunningCalls.of(openGroups);
    ControlPlane.Pause pause = control.lastPause();
    boolean recent = System.nanoTime() - pause.end() < control.timeout().toNanos();
    long paused = recent && pause.nanos() > answerNanos / 2 ? pause.nanos() : 0;
    GroupHealth health = record.health;
    if (health == null) {
      long completed = record.farewell == null ? 0 : record.farewell.collectives();
      return new RankStatus(completed, null, waits, List.of(), paused, null);
    }
    return health.queues.status(asker, sequence, waits, paused, health.earlierFailure.cause());
  }

  @Override
  public synchronized void changed(int peer, PeerState state) {
    for (GroupHealth health : openGroups) {
      health.detector.checkState(peer);
    }
  }

  @Override
  public synchronized void exhausted(Throwable shortage, boolean lasting) {
    for (GroupHealth health : openGroups) {
      if (!health.raised() && (lasting || health.queues.isBusy())) {
        fail(health.record, ownError(Failure.Kind.GIVEN_UP, shortage));
      }
    }
  }

  @Override
  public synchronized void tick() {
    notifier.publishBacklog();
    for (GroupHealth health : openGroups) {
      health.detector.round();
    }
  }

  /** Throws unless all that this rank sent, in groups that are now closed, has arrived. */
  public void awaitDeliveries() {
    WeftException loss = deliveries.await(SAY_NOTHING);
    if (loss != null) {
      throw loss;
    }
  }

  synchronized void leaveIdleGroups(Departure.Manner manner) {
    for (GroupHealth health : openGroups) {
      if (!health.queues.isBusy()) {
        health.depart(manner);
      }
    }
  }

  /** A program that ends without closing its groups should not fail peers that are finishing. */
  synchronized void announceExit() {
    boolean allNewsIsOut = notifier.publishBacklog();
    Failure cause = null;
    for (GroupHealth health : openGroups) {
      cause = cause == null ? health.earlierFailure.cause() : cause;
    }
    leaveIdleGroups(Departure.Manner.EXITING);
    exits.promised(control.rank(), cause);
    if (allNewsIsOut) {
      notifier.tellContacts(Failure.encodeOptional(cause, MessageType.EXITING.about(0)));
    }
  }

  @Override
  public void close() {
    if (!publishBacklog()) {
      flushNews();
    }
    exitHook.remove();
    dumps.close();
  }
}
