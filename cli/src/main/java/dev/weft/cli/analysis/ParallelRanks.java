package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Makes up for PyTorch's lack of message numbers. Pipelines run side by side, and the members of a
 * group that crosses them, such as a tensor-parallel one, make the same calls. What happened in the
 * pipeline next door then tells whether a peer has finished its end of a message or never made it.
 */
final class ParallelRanks {
  private static final int MOST_COMPARED = 8;

  private ParallelRanks() {}

  /**
   * Whether the peer must have made and finished the match of this unfinished call: a parallel rank
   * has finished the same call, and its peer has made exactly as many calls as this one's.
   */
  static boolean showThatPeerFinished(JobCalls job, RankCall part, RankLog peer) {
    return showThatPeerFinished(job, part, peer, _ -> true);
  }

  /**
   * Whether the peer's unfinished messages are all later than the match of this call: the peer of a
   * parallel rank that has finished the same call has the very same ones.
   */
  static boolean showThatPeerWentOn(JobCalls job, RankCall part, RankLog peer) {
    return showThatPeerFinished(
        job, part, peer, itsPeer -> unfinishedMessages(itsPeer).equals(unfinishedMessages(peer)));
  }

  private static List<List<Long>> unfinishedMessages(RankLog log) {
    return log.unfinished.stream()
        .filter(RankCall::isP2p)
        .map(part -> List.of(part.call().caller().groupId(), part.call().p2pSequence()))
        .toList();
  }

  private static boolean showThatPeerFinished(
      JobCalls job, RankCall part, RankLog peer, Predicate<RankLog> isAlike) {
    Map<Long, Long> counts = peer.dump.enqueuedByGroupId();
    if (counts.isEmpty() || peer.hasLostUnfinishedCalls()) {
      return false;
    }
    for (RankLog parallel : of(part.log(), peer.rank())) {
      RankLog itsPeer = job.logs.get(peer.rank() + parallel.rank() - part.rank());
      if (itsPeer != null
          && counts.equals(itsPeer.dump.enqueuedByGroupId())
          && hasFinishedTheLikeOf(parallel, part.call())
          && isAlike.test(itsPeer)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a parallel rank shows that the unfinished calls before this one do not hold it up. */
  static boolean showNothingInTheWay(RankCall part) {
    int index = Math.max(part.call().signature().destination(), part.call().signature().source());
    return of(part.log(), part.group().worldRank(index)).stream()
        .anyMatch(
            parallel ->
                hasFinishedTheLikeOf(parallel, part.call())
                    && parallel.hasPassedTheLikeOf(part.log(), part.call().recordId()));
  }

  /** Some other members of the rank's smallest group that does not hold the peer. */
  private static List<RankLog> of(RankLog log, int peer) {
    return log.groups.stream()
        .filter(group -> group.logs.size() > 1 && !group.logs.containsKey(peer))
        .filter(group -> group.isMembershipKnown() && group.messages.isEmpty())
        .min(Comparator.comparingInt(group -> group.members().size()))
        .stream()
        .flatMap(group -> group.logs.values().stream().limit(MOST_COMPARED))
        .filter(other -> other.rank() != log.rank())
        .toList();
  }

  /** Parallel ranks made their groups in the same order, so they give them the same ids. */
  private static boolean hasFinishedTheLikeOf(RankLog parallel, RecordedCall call) {
    long id = call.caller().groupId();
    long number = call.p2pSequence();
    if (parallel.hasLostUnfinishedCalls()) {
      return false;
    }
    // The status may be the number of a collective.
    boolean hasMade =
        call.collectiveSequence() < number
            && parallel.dump.enqueuedByGroupId().getOrDefault(id, 0L) >= number;
    for (RecordedCall other : parallel.calls.reversed()) {
      if (other.caller().groupId() == id) {
        if (other.signature().isP2p() && other.p2pSequence() == number) {
          return !other.state().isUnfinished();
        }
        if (other.p2pSequence() < number) {
          break;
        }
        hasMade = true;
      }
    }
    return hasMade;
  }
}
