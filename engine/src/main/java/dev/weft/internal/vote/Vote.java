package dev.weft.internal.vote;

import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The votes on the calls of one queue: a group's collectives, or the messages from one rank to
 * another. A vote has one or more phases. Each is an all-gather of one record per voter, in Bruck's
 * pattern, which never blocks. It can complete on no rank unless every voter takes part.
 *
 * <p>Only the thread that has the queue's turn may use it, except where a method says otherwise.
 */
public final class Vote {
  /** What a poll found. */
  public enum Outcome {
    WAITING,
    MOVED,
    COMPLETE,
    /** Some voter runs the call in the usual way, so all must. */
    DECLINED
  }

  public static final int LONGEST_RECORD = 128;
  public static final int NOBODY = -1;

  /** A message's tag is the call's number, followed by the phase in this many bits. */
  private static final int PHASE_BITS = 4;

  private static final int DECLINE = (1 << PHASE_BITS) - 1;

  final int sender;
  final int receiver;
  final AbsentVoters absent;
  private final GroupVotes group;
  private final int size;
  private final int place;
  private final Map<Integer, VoteLink> links = new HashMap<>();

  /** This rank's record, and then those of the voters that follow it around the circle. */
  private final MemorySegment records;

  /** For each round, the links on which it sends and receives. */
  private final @Nullable VoteLink[] outgoing;

  private final @Nullable VoteLink[] incoming;

  private long call;
  private int phase;
  private long recordBytes;
  private int round;
  private boolean posted;

  private volatile long offered;
  private volatile long agreed;
  private volatile int awaited = NOBODY;
  private volatile @Nullable String refusal;

  Vote(GroupVotes group, int sender, int receiver) {
    this.group = group;
    this.sender = sender;
    this.receiver = receiver;
    size = sender == NOBODY ? group.size() : 2;
    place = sender == NOBODY ? group.rank : sender == group.rank ? 0 : 1;
    absent = new AbsentVoters(group, this);
    records = Arena.ofAuto().allocate((long) size * LONGEST_RECORD, Long.BYTES);
    int rounds = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
    outgoing = new VoteLink[rounds];
    incoming = new VoteLink[rounds];
  }

  /** The number of voters. */
  public int size() {
    return size;
  }

  /** This rank's place among the voters. The sender of messages has place 0. */
  public int place() {
    return place;
  }

  /** The group rank of the voter at a place. */
  public int rankAt(int voter) {
    return sender == NOBODY ? voter : voter == 0 ? sender : receiver;
  }

  /** The same on all voters, and different for each queue of the job. */
  public long key() {
    return group.lane(this) + (31L * group.size() * sender) + receiver;
  }

  /** Offers a call, which the queue must not have begun yet. */
  public void offer(long number) {
    call = number;
    offered = number;
    absent.begin(number);
  }

  /**
   * Begins a phase of the offered call.
   *
   * @param phase from 0 to 14
   * @return where to write this rank's record, at offset 0, before the next poll
   */
  public MemorySegment begin(int phase, long recordBytes) {
    this.phase = phase;
    this.recordBytes = recordBytes;
    round = 0;
    posted = false;
    return records;
  }

  public Outcome poll() {
    Outcome outcome = Outcome.WAITING;
    if (!absent.sawBrokenLink()) {
      try {
        outcome = exchange();
      } catch (LinkException broken) {
        // A rank that has declined may also have finished the call, and closed the group.
        absent.noteBrokenLink(broken);
      }
    }
    if (outcome == Outcome.WAITING && absent.hasDeclined(awaited)) {
      outcome = Outcome.DECLINED;
    }
    if (outcome == Outcome.COMPLETE) {
      awaited = NOBODY;
    }
    return outcome;
  }

  /** Between two phases, whether some voter is known to have declined. It asks now and then. */
  public boolean isDeclined() {
    return size > 1 && absent.hasDeclined(neighbour(1 << (absent.questions() % outgoing.length)));
  }

  /** Holds all records once a phase is complete. */
  public MemorySegment records() {
    return records;
  }

  public long offsetOf(int voter) {
    return Math.floorMod(voter - place, size) * recordBytes;
  }

  /** Notes that the last phase is complete, and the call goes to NCCL. */
  public void agree() {
    agreed = call;
  }

  /** Gives the offer up. Voters that this does not reach at once find out by asking. */
  public void decline() {
    offered = 0;
    awaited = NOBODY;
    absent.expectDeclines();
    for (VoteLink link : outgoing) {
      try {
        if (link != null) {
          var unused = link.post(tag(DECLINE), records, 0);
        }
      } catch (LinkException closed) {
        // That voter waits for nothing any more.
      }
    }
  }

  /** Notes why no call of this queue will ever be offered, which peers are told when they ask. */
  public void refuse(String reason) {
    if (refusal == null) {
      refusal = reason;
    }
  }

  /** Null unless this or another voter has refused for good. Any thread may ask. */
  public @Nullable String refusal() {
    return refusal;
  }

  /** The group rank that the vote waits for, or {@link #NOBODY}. Any thread may ask. */
  public int awaited() {
    return awaited;
  }

  /**
   * Whether a peer that waits in the vote on a call may still count on this rank. That peer's offer
   * is needed for any later agreement, so two numbers are history enough. Any thread may ask.
   */
  boolean standsBy(long number) {
    return offered == number || agreed == number;
  }

  void close() {
    links.values().forEach(VoteLink::close);
  }

  private Outcome exchange() {
    Outcome outcome = Outcome.WAITING;
    for (; round < outgoing.length; round++) {
      int known = 1 << round;
      if (!posted) {
        long bytes = Math.min(known, size - known) * recordBytes;
        if (!link(outgoing, round, -known).post(tag(phase), records, bytes)) {
          flush(round);
          return outcome;
        }
        posted = true;
      }
      flush(round + 1);
      VoteLink link = link(incoming, round, known);
      long tag = link.nextTag();
      for (; tag != VoteLink.NO_MESSAGE && tag >> PHASE_BITS < call; tag = link.nextTag()) {
        link.drop();
      }
      if (tag == VoteLink.NO_MESSAGE) {
        return outcome;
      } else if (tag != tag(phase)) {
        // The voter has said no, or has gone on to a later call.
        return Outcome.DECLINED;
      }
      link.copyTo(records, known * recordBytes);
      link.drop();
      posted = false;
      outcome = Outcome.MOVED;
    }
    return flush(round) ? Outcome.COMPLETE : outcome;
  }

  /** Keeps the messages of the first rounds moving, and returns whether all are on their way. */
  private boolean flush(int rounds) {
    boolean flushed = true;
    for (int earlier = 0; earlier < rounds; earlier++) {
      VoteLink link = outgoing[earlier];
      if (link != null && !link.flush()) {
        awaited = neighbour(-(1 << earlier));
        flushed = false;
      }
    }
    return flushed;
  }

  /** The link of a round, whose peer is awaited from now on. */
  private VoteLink link(@Nullable VoteLink[] byRound, int index, int distance) {
    int peer = neighbour(distance);
    if (awaited != peer) {
      awaited = peer;
    }
    VoteLink link = byRound[index];
    if (link == null) {
      link =
          links.computeIfAbsent(
              peer, _ -> group.open(this, peer, (size + 1L) / 2 * LONGEST_RECORD));
      byRound[index] = link;
    }
    return link;
  }

  private int neighbour(int distance) {
    return rankAt(Math.floorMod(place + distance, size));
  }

  private long tag(int ofPhase) {
    return (call << PHASE_BITS) | ofPhase;
  }
}
