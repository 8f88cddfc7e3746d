package dev.weft.runtime.failure;

import dev.weft.WeftException;
import dev.weft.bootstrap.Decoder;
import dev.weft.bootstrap.Encoder;
import dev.weft.bootstrap.Job;
import dev.weft.bootstrap.Presence;
import dev.weft.os.HeapReserve;
import dev.weft.os.ShortageException;
import dev.weft.recorder.Recorder;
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
public final class Supervisor implements AutoCloseable, Job.Listener {
  private static final int MOST_DORMANT = 1024;
  private static final long LEAST_PATIENCE = TimeUnit.SECONDS.toNanos(1);
  private static final int PATIENCE_PER_LIVENESS = 40;

  final Job job;
  final Dumps dumps;
  final Announcer announcer;
  final Exits exits;
  final Deliveries deliveries;

  /** Made in advance, for when the heap has no room for them. */
  private final Failure noHeap;

  final Failure noHeapAbort;

  final WeftException noHeapError;

  final Map<Long, Survey<?>> surveys = new ConcurrentHashMap<>();
  final AtomicLong surveyNumbers = new AtomicLong();

  /** How long a live rank may take to answer a question. */
  final long patience;

  private final List<Watch> watches = new ArrayList<>();

  /** Groups that are open here, and those with votes, which must never be forgotten. */
  private final Map<Long, Ledger> kept = new HashMap<>();

  private final SequencedMap<Long, Ledger> dormant = new LinkedHashMap<>();
  private final Thread exitHook = new Thread(this::exit, "weft-exit");

  /** Whether some ledger has news that there was no memory to pass on. */
  private boolean backlog;

  public Supervisor(Job job, Recorder recorder) {
    this.job = job;
    dumps = new Dumps(recorder, job.rank());
    announcer = new Announcer(job);
    exits = new Exits(job);
    deliveries = new Deliveries(this);
    String exhausted = job.name(job.rank()) + " " + ShortageException.NO_HEAP;
    noHeap = new Failure(Failure.Kind.GIVEN_UP, exhausted, List.of(job.rank()));
    noHeapAbort = new Failure(Failure.Kind.ABORT, exhausted, noHeap.culprits());
    noHeapError = noHeap.toException(exhausted + ". If the call was in place, its input is gone");
    patience = Math.max(LEAST_PATIENCE, job.liveness().toNanos() / PATIENCE_PER_LIVENESS);
    if (job.size() > 1) {
      unlessExiting(() -> Runtime.getRuntime().addShutdownHook(exitHook));
      job.listen(this);
    }
  }

  /** Starts watching a group, which was split from {@code parent} unless that is null. */
  public synchronized Watch watch(GroupId group, @Nullable Watch parent) {
    Ledger ledger = keep(ledger(group.id()));
    Watch watch = new Watch(this, ledger, group, parent);
    ledger.watch = watch;
    watches.add(watch);
    if (ledger.failure != null) {
      watch.raise(ledger.failure);
    } else if (parent != null && parent.ledger.abort != null) {
      fail(ledger, parent.ledger.abort);
    }
    watch.patrol.begin();
    return watch;
  }

  void release(Watch watch) {
    Ledger ledger = watch.ledger;
    watches.remove(watch);
    for (int i = 0; i < watches.size(); i++) {
      watches.get(i).suspicion.closed(ledger.id);
    }
    ledger.watch = null;
    ledger.departures.clear();
    if (ledger.voter == null) {
      dormant.put(ledger.id, ledger);
      kept.remove(ledger.id);
    }
  }

  Ledger ledger(long id) {
    Ledger ledger = kept.get(id);
    if (ledger == null) {
      ledger = dormant.computeIfAbsent(id, Ledger::new);
    }
    while (dormant.size() > MOST_DORMANT) {
      dormant.pollFirstEntry();
    }
    return ledger;
  }

  Ledger keep(Ledger ledger) {
    kept.put(ledger.id, ledger);
    dormant.remove(ledger.id);
    return ledger;
  }

  /** Adopts the first verdict on a group, and spreads it through the job. It needs no memory. */
  synchronized void fail(Ledger ledger, Failure failure) {
    boolean first = ledger.failure == null;
    if (first) {
      ledger.failure = failure;
      deliveries.noteFailure(failure);
    }
    if (failure.kind() == Failure.Kind.ABORT && ledger.abort == null) {
      ledger.abort = failure;
    }
    // Before any caller wakes, so that the verdict is ahead of the goodbye that may follow.
    publish(ledger);
    if (first) {
      dumps.writeSoon(failure.message());
      if (ledger.watch != null) {
        ledger.watch.raise(failure);
      }
    }
    for (int i = 0; failure.kind() == Failure.Kind.ABORT && i < watches.size(); i++) {
      Watch watch = watches.get(i);
      if (watch.descendsFrom(ledger.id) && watch.ledger.abort == null) {
        fail(watch.ledger, failure);
      }
    }
  }

  /** Passes on a ledger's news, now or once there is memory for it. */
  private void publish(Ledger ledger) {
    try {
      if (ledger.failure != null && !ledger.failureTold) {
        announcer.tellContacts(ledger.failure.encode(Notice.FAILED.about(ledger.id)));
        ledger.failureTold = true;
        ledger.abortTold = ledger.failure.kind() == Failure.Kind.ABORT;
      }
      if (ledger.abort != null && !ledger.abortTold) {
        announcer.tellContacts(ledger.abort.encode(Notice.FAILED.about(ledger.id)));
        ledger.abortTold = true;
      }
      if (ledger.voter != null && ledger.voter.decision != null) {
        publishDecision(ledger, ledger.voter, ledger.voter.decision);
      }
    } catch (RuntimeException | Error e) {
      if (!HeapReserve.isOutOfMemory(e)) {
        throw e;
      }
      backlog = true;
    }
  }

  private void publishDecision(Ledger ledger, Voter voter, List<Integer> survivors) {
    if (!ledger.decisionTold) {
      announcer.tellMembers(ledger, Notice.DECIDED.about(ledger.id).putRanks(survivors));
      ledger.decisionTold = true;
    }
    // The others must not wait in the new group for a rank that gave up before it got there.
    if (voter.mind == Voter.Mind.OUT && !ledger.successorTold) {
      Ledger successor = ledger(GroupId.shrunkId(ledger.id));
      Departure departure = new Departure(Departure.Manner.CLOSED, 0, 0, 0, voter.excuse);
      successor.farewell = peer -> departure;
      job.contacts().forEach(peer -> announcer.tellFarewell(successor, peer));
      ledger.successorTold = true;
    }
  }

  /** A goodbye must not overtake other news: it would prove that there is none. */
  private void publishBacklog() {
    if (backlog) {
      List<Ledger> all = new ArrayList<>(kept.values());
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
      return Failure.ofError(kind, job.rank(), job.name(job.rank()), error);
    } catch (OutOfMemoryError full) {
      return kind == Failure.Kind.ABORT ? noHeapAbort : noHeap;
    }
  }

  /** The program is being told of a group's failure, and may stop calling the others for that. */
  synchronized void suspect(Watch failed, Failure failure) {
    deliveries.noteReported();
    for (int i = 0; i < watches.size(); i++) {
      if (!watches.get(i).equals(failed)) {
        watches.get(i).suspicion.renew(failed.ledger.id, failure);
      }
    }
  }

  synchronized void recovered(Ledger shrunk) {
    for (int i = 0; i < watches.size(); i++) {
      watches.get(i).suspicion.recovered(shrunk.id);
    }
  }

  /** Returns whether another inquiry into the group had begun before. */
  synchronized boolean beginInquiry(Ledger ledger) {
    boolean begun = ledger.inquiryBegun;
    if (!begun) {
      announcer.tellContacts(Notice.INQUIRING.about(ledger.id));
      ledger.inquiryBegun = true;
    }
    return begun;
  }

  /** Why a peer is not making its calls, if that is because it waits for this rank in shrink(). */
  @Nullable Failure shrinkAwaitingUs(int peer) {
    for (Watch watch : watches) {
      Voter voter = watch.ledger.voter;
      if (voter != null
          && voter.shrinking.get(peer)
          && voter.mind == Voter.Mind.UNDECIDED
          && voter.decision == null) {
        String what = job.name(peer) + " waits in shrink() of group " + watch.group.name();
        Failure first = watch.failure();
        return first == null
            ? new Failure(Failure.Kind.GIVEN_UP, what, List.of(peer))
            : first.behind(what);
      }
    }
    return null;
  }

  void tell(int rank, byte[] notice) {
    if (rank == job.rank()) {
      received(rank, new Decoder(notice));
    } else {
      job.tell(rank, notice);
    }
  }

  @Override
  public synchronized void received(int peer, Decoder in) {
    Notice notice = in.getChoice(Notice.values());
    Ledger ledger = ledger(in.getLong());
    switch (notice) {
      case FAILED -> fail(ledger, Failure.decode(in, job.size()));
      case DEPARTED -> {
        ledger.departures.put(peer, Departure.decode(in, job.size()));
        if (ledger.watch != null && ledger.watch.patrol.isMember(peer)) {
          ledger.watch.someoneLeft = true;
          ledger.watch.patrol.checkDeparted(peer);
        }
      }
      case EXITING -> exits.promised(peer, Failure.decodeOptional(in, job.size()));
      case WAITING -> announcer.tellNews(ledger, peer);
      case INQUIRING -> beginInquiry(ledger);
      case SHRINKING -> keep(ledger).voter().shrinking.set(peer);
      case DECIDED -> decide(ledger, in.getRanks(job.size()));
      case ANSWER -> {
        Survey<?> survey = surveys.get(in.getLong());
        if (survey != null) {
          survey.answered(peer, in);
        }
      }
      case ASK_STATUS, ASK_STANCE, ASK_PROMISE, ASK_VOTE -> answer(peer, notice, ledger, in);
    }
  }

  private void answer(int peer, Notice question, Ledger ledger, Decoder in) {
    Encoder answer = Notice.ANSWER.about(ledger.id).putLong(in.getLong());
    if (ledger.watch != null) {
      ledger.watch.lines.all().forEach(ledger.watch.patrol::checkBuffers);
    }
    announcer.tellNews(ledger, peer);
    if (question == Notice.ASK_STATUS) {
      status(ledger, in.getLong()).encode(answer);
    } else {
      keep(ledger).voter().answer(question, peer, in, answer, ledger, job, exits);
    }
    tell(peer, answer.toBytes());
  }

  synchronized void decide(Ledger ledger, List<Integer> survivors) {
    Voter voter = keep(ledger).voter();
    if (voter.decision == null) {
      voter.decision = survivors;
    }
    publish(ledger);
  }

  /** This rank has called shrink(), but will not be in the new group. */
  synchronized void forgo(Ledger ledger, @Nullable Failure excuse) {
    // With no voter it has told nobody, and is waited for until it closes the group.
    if (ledger.voter != null) {
      ledger.voter.mind = Voter.Mind.OUT;
      ledger.voter.excuse = excuse;
      publish(ledger);
    }
  }

  private Status status(Ledger ledger, long sequence) {
    List<Status.Wait> waits = RunningCalls.of(watches);
    Job.Pause pause = job.lastPause();
    boolean recent = System.nanoTime() - pause.end() < job.timeout().toNanos();
    long paused = recent && pause.nanos() > patience / 2 ? pause.nanos() : 0;
    Watch watch = ledger.watch;
    if (watch == null) {
      long completed = ledger.farewell == null ? 0 : ledger.farewell.apply(0).collectives();
      return new Status(completed, null, waits, List.of(), paused, null);
    }
    return watch.lines.status(sequence, waits, paused, watch.suspicion.cause());
  }

  @Override
  public synchronized void changed(int peer, Presence presence) {
    for (Watch watch : watches) {
      watch.patrol.checkPresence(peer);
    }
  }

  @Override
  public synchronized void exhausted(Throwable shortage, boolean lasting) {
    for (Watch watch : watches) {
      if (!watch.raised() && (lasting || watch.lines.isBusy())) {
        fail(watch.ledger, ownError(Failure.Kind.GIVEN_UP, shortage));
      }
    }
  }

  @Override
  public synchronized void tick() {
    publishBacklog();
    for (Watch watch : watches) {
      watch.patrol.round();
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
    for (Watch watch : watches) {
      if (!watch.lines.isBusy()) {
        watch.depart(manner);
      }
    }
  }

  /** A program that ends without closing its groups should not fail peers that are finishing. */
  private void announceExit() {
    synchronized (this) {
      publishBacklog();
      Failure cause = null;
      for (Watch watch : watches) {
        cause = cause == null ? watch.suspicion.cause() : cause;
      }
      depart(Departure.Manner.EXITING);
      exits.promised(job.rank(), cause);
      if (!backlog) {
        announcer.tellContacts(Failure.encodeOptional(cause, Notice.EXITING.about(0)));
      }
    }
    job.flush();
    dumps.finishPending();
  }

  @Override
  public void close() {
    synchronized (this) {
      publishBacklog();
    }
    if (job.size() > 1) {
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
