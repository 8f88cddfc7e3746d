package dev.weft.internal.failure;

import dev.weft.internal.algorithm.SignatureMismatch;
import dev.weft.internal.backend.CommunicatorException;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.failure.Failure.Kind;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.transport.LinkException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Asks other ranks what they are doing, to get from a call's symptom to the rank at fault. It runs
 * on the failing call's thread, and each method returns null if another verdict came first.
 */
final class FaultLocator {
  /** In larger groups, ranks that fail together leave the asking to one of them. */
  private static final int SMALL_GROUP = 16;

  private static final long STAGGER_PER_RANK = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long ASK_AGAIN_NANOS = TimeUnit.MILLISECONDS.toNanos(25);
  private static final long SECOND_LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final FailureCoordinator coordinator;
  private final GroupHealth health;
  private final QueueStatus queue;
  private final ControlPlane control;
  private final List<Integer> members;

  FaultLocator(FailureCoordinator coordinator, GroupHealth health, QueueStatus queue) {
    this.coordinator = coordinator;
    this.health = health;
    this.queue = queue;
    control = coordinator.control;
    members = health.group.members();
  }

  /** A peer that gave up because of a third rank has sent that verdict ahead of its answer. */
  @Nullable Failure afterBrokenLink(LinkException broken) {
    int peer = broken.peer();
    try (StatusQuery query = newQuery(0)) {
      query.ask(peer);
      PauseAwareTimer time = new PauseAwareTimer();
      while (health.failure() == null) {
        boolean answered = query.answers().containsKey(peer);
        Failure absence = absence(peer);
        if (absence != null) {
          return absence;
        } else if (broken.isPeersShortage()) {
          return new Failure(
              Kind.GIVEN_UP, control.name(peer) + " " + broken.getMessage(), List.of(peer));
        } else if (answered) {
          String call = health.queues.waitOf(queue, 0).call();
          String ends =
              MessageFormats.names(Set.copyOf(List.of(control.rank(), peer)), control::name);
          return new Failure(
              Kind.LINK_BROKEN,
              "the link between "
                  + ends
                  + " broke, although both are alive: "
                  + broken.getMessage()
                  + (" (rank " + control.rank() + " was in " + call + ")"),
              List.of(control.rank(), peer));
        } else if (time.elapsed() > coordinator.answerNanos) {
          return new Failure(
              Kind.SILENT,
              control.name(peer) + " does not answer, and its link broke: " + broken.getMessage(),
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
  @Nullable Failure afterLocalError(Throwable error) {
    try (StatusQuery query = newQuery(0)) {
      List<Integer> local = members.stream().filter(control::isLocal).toList();
      local.forEach(query::ask);
      PauseAwareTimer time = new PauseAwareTimer();
      while (health.failure() == null) {
        Set<Integer> heard = query.answers().keySet();
        if (time.elapsed() > coordinator.answerNanos
            || local.stream().allMatch(rank -> heard.contains(rank) || absence(rank) != null)) {
          return coordinator.ownError(Kind.GIVEN_UP, error);
        }
        time.nap();
      }
      return null;
    }
  }

  /** The error is this rank's own only if every rank of the call is well. */
  @Nullable Failure afterCommunicatorError(CommunicatorException error) {
    List<Integer> others = queue.isPointToPoint() ? health.queues.awaited(queue) : members;
    if (!queue.isPointToPoint()) {
      giveWay();
    }
    try (StatusQuery query = newQuery(0)) {
      others.forEach(query::ask);
      PauseAwareTimer time = new PauseAwareTimer();
      while (health.failure() == null) {
        Set<Integer> heard = query.answers().keySet();
        List<Integer> unheard =
            others.stream()
                .filter(rank -> rank != control.rank() && !heard.contains(rank))
                .filter(rank -> !health.hasDeparted(rank))
                .toList();
        for (int rank : unheard) {
          Failure absence = absence(rank);
          if (absence != null) {
            return absence;
          }
        }
        String self = control.name(control.rank());
        if (unheard.isEmpty()) {
          return new Failure(
              Kind.GIVEN_UP,
              self + " could not finish a call: " + error.getMessage(),
              List.of(control.rank()));
        } else if (time.elapsed() > coordinator.answerNanos) {
          return new Failure(
              Kind.SILENT,
              MessageFormats.names(unheard, control::name)
                  + (" did not answer, and on " + self + " " + error.getMessage()),
              unheard);
        }
        time.nap();
      }
      return null;
    }
  }

  @Nullable Failure afterMismatch(SignatureMismatch seen) {
    int peer = members.get(seen.peer());
    if (queue.isPointToPoint()) {
      return afterMessageMismatch(peer, seen);
    }
    // The earlier of the two calls is where they parted.
    long mine = queue.begun();
    long sequence = Math.max(1, Math.min(mine, seen.theirs().sequenceNear(mine)));
    giveWay();
    try (StatusQuery query = newQuery(sequence)) {
      PauseAwareTimer time = new PauseAwareTimer();
      long nextRound = 0;
      while (health.failure() == null) {
        Map<Integer, RankStatus> answers = query.answers();
        SignatureVote vote = new SignatureVote(members, answers, sequence);
        boolean seenCounts = seen.theirs().sequenceNear(mine) == sequence;
        // Only its answer tells a peer's label.
        if (seenCounts && !seen.theirs().isLabelled()) {
          vote.add(peer, seen.theirs());
        }
        List<Integer> pending = vote.missing().stream().filter(r -> absence(r) == null).toList();
        long limit = vote.hasMajority() ? coordinator.answerNanos / 4 : 2 * coordinator.answerNanos;
        if (answers.containsKey(control.rank()) && (pending.isEmpty() || time.elapsed() > limit)) {
          if (seenCounts) {
            vote.addSeen(peer, seen.theirs());
          }
          return vote.differs() ? vote.verdict() : sameCall(peer, seen, sequence);
        }
        if (time.elapsed() >= nextRound) {
          pending.forEach(query::ask);
          nextRound = time.elapsed() + Math.max(ASK_AGAIN_NANOS, time.elapsed() / 4);
        }
        time.nap();
      }
      return null;
    }
  }

  private @Nullable Failure afterMessageMismatch(int sender, SignatureMismatch seen) {
    CallSignature theirs = seen.theirs();
    CallSignature own = Objects.requireNonNull(queue.signature(queue.begun()));
    if (theirs.labelDigest() == own.labelDigest()) {
      return lengths(
          sender, theirs.bytes(), new CallSignature(own.stamp(), seen.expectedExtent()).bytes());
    }
    CallLabel label =
        theirs.isLabelled() ? askForLabel(sender, theirs.labelDigest()) : CallLabel.NONE;
    if (health.failure() != null) {
      return null;
    }
    String sent = new CallSignature(theirs.stamp(), theirs.extent(), label).describeLabel();
    return new Failure(
        Kind.MISMATCH,
        control.name(sender)
            + " sent a message"
            + (theirs.isLabelled() ? sent : " with no label")
            + ", but "
            + control.name(control.rank())
            + " expected one"
            + (own.isLabelled() ? own.describeLabel() : " with no label")
            + "; both sides must give the same label",
        List.of(control.rank(), sender));
  }

  /** A send may have returned long ago, so a sender that leaves names its labels as it does. */
  private CallLabel askForLabel(int sender, int digest) {
    try (StatusQuery query = newQuery(0)) {
      query.ask(sender);
      PauseAwareTimer time = new PauseAwareTimer();
      while (true) {
        RankStatus answer = query.answers().get(sender);
        Departure departure;
        synchronized (coordinator) {
          departure = health.record.departures.get(sender);
        }
        List<CallLabel> labels =
            departure != null
                ? departure.sentLabels()
                : answer != null ? answer.sentLabels() : null;
        if (labels != null) {
          return labels.stream()
              .filter(label -> label.digest() == digest)
              .findAny()
              .orElse(CallLabel.NONE);
        } else if (health.failure() != null || time.elapsed() > coordinator.answerNanos) {
          return CallLabel.NONE;
        }
        time.nap();
      }
    }
  }

  private Failure sameCall(int peer, SignatureMismatch seen, long sequence) {
    if (seen.sentBytes() != seen.expectedBytes() && sequence == queue.begun()) {
      Failure lengths = lengths(peer, seen.sentBytes(), seen.expectedBytes());
      String call = health.queues.waitOf(queue, 0).call();
      return new Failure(
          Kind.MISMATCH, "in " + call + ", " + lengths.message(), lengths.culprits());
    }
    return new Failure(
        Kind.MISMATCH,
        control.name(control.rank())
            + " is in "
            + health.queues.waitOf(queue, 0).call()
            + ", but got data from "
            + control.name(peer)
            + " for "
            + seen.theirs().describe()
            + ", collective "
            + seen.theirs().sequenceNear(sequence)
            + "; every rank must make the same calls in the same order",
        List.of(control.rank(), peer));
  }

  private Failure lengths(int sender, long sent, long expected) {
    return new Failure(
        Kind.MISMATCH,
        control.name(sender)
            + " sent "
            + sent
            + " bytes, but "
            + control.name(control.rank())
            + " expected "
            + expected
            + " bytes; both sides must give the same length",
        List.of(control.rank(), sender));
  }

  @Nullable Failure afterTimeout() {
    long own = queue.ownTimeoutNanos();
    long timeout = own == 0 ? control.timeout().toNanos() : own;
    RankStatus.Wait mine = health.queues.waitOf(queue, timeout);
    if (mine.sequence() != 0) {
      giveWay();
    }
    try (StatusQuery query = newQuery(mine.sequence())) {
      Set<Integer> asked = new HashSet<>();
      Set<Integer> askedTwice = new HashSet<>();
      PauseAwareTimer time = new PauseAwareTimer();
      long lastAsked = 0;
      while (health.failure() == null) {
        Map<Integer, RankStatus> answers = query.answers();
        TimeoutAnalysis analysis =
            new TimeoutAnalysis(
                control.rank(),
                members,
                mine,
                answers,
                control::name,
                timeout,
                MessageFormats.timeoutSetting(own));
        boolean waiting = false;
        for (int rank : analysis.unheard()) {
          if (asked.add(rank)) {
            query.ask(rank);
            lastAsked = time.elapsed();
          }
          Failure shortage = health.detector.shortageTowards(rank);
          if (shortage != null) {
            return shortage;
          }
          waiting |= control.peerState(rank) == PeerState.PRESENT;
        }
        List<Integer> unsure =
            analysis.justCalled().stream().filter(r -> !askedTwice.contains(r)).toList();
        if (!unsure.isEmpty()) {
          // A second look tells a rank that is held up from one that is busy with many calls.
          pause(SECOND_LOOK_NANOS);
          askedTwice.addAll(unsure);
          unsure.forEach(query::askAfresh);
          lastAsked = time.elapsed();
        } else if (!waiting || time.elapsed() - lastAsked > coordinator.answerNanos) {
          return analysis.verdict(rank -> control.peerState(rank).isLost());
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
      if (coordinator.beginDiagnosis(health.record)) {
        pause((3 * coordinator.answerNanos) + (members.size() * STAGGER_PER_RANK));
      }
    }
  }

  private void pause(long nanos) {
    PauseAwareTimer time = new PauseAwareTimer();
    while (health.failure() == null && time.elapsed() < nanos) {
      time.nap();
    }
  }

  private @Nullable Failure absence(int rank) {
    synchronized (coordinator) {
      return health.detector.absence(rank);
    }
  }

  private StatusQuery newQuery(long sequence) {
    return new StatusQuery(coordinator, health.record.id, sequence);
  }
}
