package dev.weft.runtime.failure;

import dev.weft.bootstrap.Decoder;
import dev.weft.bootstrap.Encoder;
import dev.weft.bootstrap.Job;
import dev.weft.bootstrap.Presence;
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
  final Map<Long, Survey<?>> surveys = new ConcurrentHashMap<>();
  final AtomicLong surveyNumbers = new AtomicLong();

  /** How long a live rank may take to answer a question. */
  final long patience;

  private final List<Watch> watches = new ArrayList<>();

  /** Groups that are open here, and those with votes, which must never be forgotten. */
  private final Map<Long, Ledger> kept = new HashMap<>();

  private final SequencedMap<Long, Ledger> dormant = new LinkedHashMap<>();
  private final Thread exitHook = new Thread(this::announceExit, "weft-exit");

  public Supervisor(Job job, Recorder recorder) {
    this.job = job;
    dumps = new Dumps(recorder, job.rank());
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
    ledger.watch = null;
    ledger.departures.clear();
    if (ledger.voter == null) {
      kept.remove(ledger.id);
      dormant.put(ledger.id, ledger);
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
    dormant.remove(ledger.id);
    kept.put(ledger.id, ledger);
    return ledger;
  }

  /** Adopts the first verdict on a group, and spreads it through the job. */
  synchronized void fail(Ledger ledger, Failure failure) {
    boolean first = ledger.failure == null;
    boolean firstAbort = failure.kind() == Failure.Kind.ABORT && ledger.abort == null;
    if (first || firstAbort) {
      // Before any caller wakes, so that the verdict is ahead of the goodbye that may follow.
      spread(failure.encode(Notice.FAILED.about(ledger.id)));
    }
    if (first) {
      ledger.failure = failure;
      dumps.writeSoon(failure.message());
      if (ledger.watch != null) {
        watches.forEach(other -> other.suspect(failure));
        ledger.watch.raise(failure);
      }
    }
    if (firstAbort) {
      ledger.abort = failure;
      for (Watch watch : watches) {
        if (watch.descendsFrom(ledger.id)) {
          fail(watch.ledger, failure);
        }
      }
    }
  }

  /** Returns whether another inquiry into the group had begun before. */
  synchronized boolean beginInquiry(Ledger ledger) {
    boolean begun = ledger.inquiryBegun;
    if (!begun) {
      ledger.inquiryBegun = true;
      spread(Notice.INQUIRING.about(ledger.id));
    }
    return begun;
  }

  void spread(Encoder notice) {
    byte[] bytes = notice.toBytes();
    for (int peer : job.contacts()) {
      job.tell(peer, bytes);
    }
  }

  void tellMembers(Ledger ledger, Encoder notice) {
    byte[] bytes = notice.toBytes();
    for (int peer : job.contacts()) {
      if (ledger.watch != null && ledger.watch.patrol.isMember(peer)) {
        job.tell(peer, bytes);
      }
    }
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

  void tellFarewell(Ledger ledger, int peer) {
    if (ledger.farewell != null && peer != job.rank()) {
      job.tell(
          peer, ledger.farewell.apply(peer).encode(Notice.DEPARTED.about(ledger.id)).toBytes());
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
        if (ledger.watch != null) {
          ledger.watch.patrol.checkDeparted(peer);
        }
      }
      case WAITING -> tellNews(ledger, peer);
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
    tellNews(ledger, peer);
    if (question == Notice.ASK_STATUS) {
      status(ledger, in.getLong()).encode(answer);
    } else {
      keep(ledger).voter().answer(question, peer, in, answer, ledger, job);
    }
    tell(peer, answer.toBytes());
  }

  private void tellNews(Ledger ledger, int peer) {
    if (peer == job.rank()) {
      return;
    }
    if (ledger.failure != null) {
      job.tell(peer, ledger.failure.encode(Notice.FAILED.about(ledger.id)).toBytes());
    }
    tellFarewell(ledger, peer);
    List<Integer> survivors = ledger.voter == null ? null : ledger.voter.decision;
    if (survivors != null) {
      job.tell(peer, Notice.DECIDED.about(ledger.id).putRanks(survivors).toBytes());
    }
  }

  synchronized void decide(Ledger ledger, List<Integer> survivors) {
    Voter voter = keep(ledger).voter();
    if (voter.decision == null) {
      voter.decision = survivors;
      tellMembers(ledger, Notice.DECIDED.about(ledger.id).putRanks(survivors));
      if (voter.mind == Voter.Mind.OUT) {
        forgo(ledger);
      }
    }
  }

  /** The others must not wait in the new group for a rank that gave up before it was agreed. */
  synchronized void forgo(Ledger old) {
    old.voter().mind = Voter.Mind.OUT;
    if (old.voter().decision != null) {
      Ledger successor = ledger(GroupId.shrunkId(old.id));
      successor.farewell = peer -> new Departure(Departure.Manner.CLOSED, 0, 0, 0, null);
      job.contacts().forEach(peer -> tellFarewell(successor, peer));
    }
  }

  private Status status(Ledger ledger, long sequence) {
    List<Status.Wait> waits = new ArrayList<>();
    for (Watch watch : watches) {
      if (!watch.raised()) {
        watch.lines.addWaits(waits);
      }
    }
    Job.Pause pause = job.lastPause();
    boolean recent = System.nanoTime() - pause.end() < job.timeout().toNanos();
    long paused = recent && pause.nanos() > patience / 2 ? pause.nanos() : 0;
    Watch watch = ledger.watch;
    if (watch == null) {
      long completed = ledger.farewell == null ? 0 : ledger.farewell.apply(0).collectives();
      return new Status(completed, null, waits, List.of(), paused, null);
    }
    return watch.lines.status(sequence, waits, paused, watch.cause());
  }

  @Override
  public synchronized void changed(int peer, Presence presence) {
    for (Watch watch : watches) {
      watch.patrol.checkPresence(peer);
    }
  }

  @Override
  public synchronized void tick() {
    for (Watch watch : watches) {
      watch.patrol.round();
    }
  }

  /** A program that ends without closing its groups should not fail peers that are finishing. */
  private void announceExit() {
    synchronized (this) {
      for (Watch watch : watches) {
        if (!watch.lines.isBusy()) {
          watch.depart(Departure.Manner.EXITING);
        }
      }
    }
    job.flush();
    dumps.finishPending();
  }

  @Override
  public void close() {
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
