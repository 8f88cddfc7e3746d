package dev.weft.runtime.failure;

import dev.weft.bootstrap.Job;
import dev.weft.bootstrap.Presence;
import dev.weft.collective.Disagreement;
import dev.weft.runtime.failure.Failure.Kind;
import dev.weft.transport.LinkException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Asks other ranks what they are doing, to get from a call's symptom to the rank at fault. It runs
 * on the failing call's thread, and each method returns null if another verdict came first.
 */
final class Inquiry {
  /** In larger groups, ranks that fail together leave the asking to one of them. */
  private static final int SMALL_GROUP = 16;

  private static final long STAGGER_PER_RANK = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long ASK_AGAIN_NANOS = TimeUnit.MILLISECONDS.toNanos(25);
  private static final long SECOND_LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Supervisor supervisor;
  private final Watch watch;
  private final Activity activity;
  private final Job job;
  private final List<Integer> members;

  Inquiry(Supervisor supervisor, Watch watch, Activity activity) {
    this.supervisor = supervisor;
    this.watch = watch;
    this.activity = activity;
    job = supervisor.job;
    members = watch.group.members();
  }

  /** A peer that gave up because of a third rank has sent that verdict ahead of its answer. */
  @Nullable Failure intoBrokenLink(LinkException broken) {
    int peer = broken.peer();
    try (Survey<Status> survey = survey(0)) {
      survey.ask(peer);
      Stopwatch time = new Stopwatch();
      while (watch.failure() == null) {
        boolean answered = survey.answers().containsKey(peer);
        Failure absence = absence(peer);
        if (absence != null) {
          return absence;
        } else if (broken.isPeersShortage()) {
          return new Failure(
              Kind.GIVEN_UP, job.name(peer) + " " + broken.getMessage(), List.of(peer));
        } else if (answered) {
          String call = watch.lines.waitOf(activity, 0).call();
          String ends = Phrases.names(Set.copyOf(List.of(job.rank(), peer)), job::name);
          return new Failure(
              Kind.LINK_BROKEN,
              "the link between "
                  + ends
                  + " broke, although both are alive: "
                  + broken.getMessage()
                  + (" (rank " + job.rank() + " was in " + call + ")"),
              List.of(job.rank(), peer));
        } else if (time.elapsed() > supervisor.patience) {
          return new Failure(
              Kind.SILENT,
              job.name(peer) + " does not answer, and its link broke: " + broken.getMessage(),
              List.of(peer));
        }
        time.nap();
      }
      return null;
    }
  }

  /**
   * A peer's memory can vanish under a call. Its owner then sends a verdict ahead of its answer.
   */
  @Nullable Failure intoLocalError(Throwable error) {
    try (Survey<Status> survey = survey(0)) {
      List<Integer> local = members.stream().filter(job::isLocal).toList();
      local.forEach(survey::ask);
      Stopwatch time = new Stopwatch();
      while (watch.failure() == null) {
        Set<Integer> heard = survey.answers().keySet();
        if (time.elapsed() > supervisor.patience
            || local.stream().allMatch(rank -> heard.contains(rank) || absence(rank) != null)) {
          return supervisor.ownError(Kind.GIVEN_UP, error);
        }
        time.nap();
      }
      return null;
    }
  }

  @Nullable Failure intoDisagreement(Disagreement seen) {
    int peer = members.get(seen.peer());
    if (activity.isPointToPoint()) {
      return lengths(peer, seen.theirs().extent(), seen.expectedExtent());
    }
    // Signatures carry 32 bits of the number. The earlier of the two calls is where they parted.
    long mine = activity.begun();
    long sequence = Math.max(1, mine + Math.min(0, (int) (seen.theirs().sequence() - mine)));
    giveWay();
    try (Survey<Status> survey = survey(sequence)) {
      Stopwatch time = new Stopwatch();
      long nextRound = 0;
      while (watch.failure() == null) {
        Map<Integer, Status> answers = survey.answers();
        Tally tally = new Tally(members, answers, sequence);
        if (seen.theirs().sequence() == (sequence & 0xffff_ffffL)) {
          tally.add(peer, seen.theirs());
        }
        List<Integer> pending = tally.missing().stream().filter(r -> absence(r) == null).toList();
        long limit = tally.hasMajority() ? supervisor.patience / 4 : 2 * supervisor.patience;
        if (answers.containsKey(job.rank()) && (pending.isEmpty() || time.elapsed() > limit)) {
          return tally.differs() ? tally.verdict() : sameCall(peer, seen, sequence);
        }
        if (time.elapsed() >= nextRound) {
          pending.forEach(survey::ask);
          nextRound = time.elapsed() + Math.max(ASK_AGAIN_NANOS, time.elapsed() / 4);
        }
        time.nap();
      }
      return null;
    }
  }

  private Failure sameCall(int peer, Disagreement seen, long sequence) {
    if (seen.sentBytes() != seen.expectedBytes() && sequence == activity.begun()) {
      Failure lengths = lengths(peer, seen.sentBytes(), seen.expectedBytes());
      String call = watch.lines.waitOf(activity, 0).call();
      return new Failure(
          Kind.MISMATCH, "in " + call + ", " + lengths.message(), lengths.culprits());
    }
    return new Failure(
        Kind.MISMATCH,
        job.name(job.rank())
            + " is in "
            + watch.lines.waitOf(activity, 0).call()
            + ", but got data from "
            + job.name(peer)
            + " for "
            + seen.theirs().describe()
            + ", collective "
            + seen.theirs().sequence()
            + "; every rank must make the same calls in the same order",
        List.of(job.rank(), peer));
  }

  private Failure lengths(int sender, long sent, long expected) {
    return new Failure(
        Kind.MISMATCH,
        job.name(sender)
            + " sent "
            + sent
            + " bytes, but "
            + job.name(job.rank())
            + " expected "
            + expected
            + " bytes; both sides must give the same length",
        List.of(job.rank(), sender));
  }

  @Nullable Failure intoTimeout() {
    Status.Wait mine = watch.lines.waitOf(activity, job.timeout().toNanos());
    if (mine.sequence() != 0) {
      giveWay();
    }
    try (Survey<Status> survey = survey(mine.sequence())) {
      Set<Integer> asked = new HashSet<>();
      Set<Integer> askedTwice = new HashSet<>();
      Stopwatch time = new Stopwatch();
      long lastAsked = 0;
      while (watch.failure() == null) {
        Map<Integer, Status> answers = survey.answers();
        Diagnosis diagnosis =
            new Diagnosis(job.rank(), members, mine, answers, job::name, job.timeout().toNanos());
        boolean waiting = false;
        for (int rank : diagnosis.unheard()) {
          if (asked.add(rank)) {
            survey.ask(rank);
            lastAsked = time.elapsed();
          }
          Failure shortage = watch.patrol.shortageTowards(rank);
          if (shortage != null) {
            return shortage;
          }
          waiting |= job.presence(rank) == Presence.PRESENT;
        }
        List<Integer> unsure =
            diagnosis.justCalled().stream().filter(r -> !askedTwice.contains(r)).toList();
        if (!unsure.isEmpty()) {
          // A second look tells a rank that is held up from one that is busy with many calls.
          pause(SECOND_LOOK_NANOS);
          askedTwice.addAll(unsure);
          unsure.forEach(survey::askAfresh);
          lastAsked = time.elapsed();
        } else if (!waiting || time.elapsed() - lastAsked > supervisor.patience) {
          return diagnosis.verdict(rank -> job.presence(rank).isLost());
        }
        time.nap();
      }
      return null;
    }
  }

  /** Without this, N ranks that each ask everyone would open N squared connections. */
  private void giveWay() {
    if (members.size() > SMALL_GROUP) {
      pause(ThreadLocalRandom.current().nextLong(members.size() * STAGGER_PER_RANK));
      if (supervisor.beginInquiry(watch.ledger)) {
        pause((3 * supervisor.patience) + (members.size() * STAGGER_PER_RANK));
      }
    }
  }

  private void pause(long nanos) {
    Stopwatch time = new Stopwatch();
    while (watch.failure() == null && time.elapsed() < nanos) {
      time.nap();
    }
  }

  private @Nullable Failure absence(int rank) {
    synchronized (supervisor) {
      return watch.patrol.absence(rank);
    }
  }

  private Survey<Status> survey(long sequence) {
    return new Survey<>(
        supervisor,
        Notice.ASK_STATUS,
        watch.ledger.id,
        question -> question.putLong(sequence),
        answer -> Status.decode(answer, job.size()));
  }
}
