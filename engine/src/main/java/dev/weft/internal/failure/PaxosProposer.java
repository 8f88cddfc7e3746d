package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.failure.PaxosAcceptor.Vote;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One try of single-decree Paxos to fix a group's survivors. Any member may hold one at any time:
 * rivals and deaths can make it fail, but can never get two different lists chosen.
 */
final class PaxosProposer {
  /** A ballot's low bits are its holder's world rank, so no two are equal. */
  private static final int RANK_BITS = 20;

  private final FailureCoordinator coordinator;
  private final ControlPlane control;
  private final GroupRecord record;
  private final List<Integer> members;
  private final BooleanSupplier isOver;
  private final long number;

  PaxosProposer(
      FailureCoordinator coordinator,
      GroupRecord record,
      List<Integer> members,
      BooleanSupplier isOver) {
    this.coordinator = coordinator;
    this.record = record;
    this.members = members;
    this.isOver = isOver;
    control = coordinator.control;
    synchronized (coordinator) {
      long highest = Math.max(record.voter().promised(), record.voter().outbidBy);
      number = (((highest >>> RANK_BITS) + 1) << RANK_BITS) | control.rank();
    }
  }

  /** Gets the proposal chosen, or else a list that an earlier ballot may have chosen. */
  void hold(List<Integer> proposal) {
    Map<Integer, Vote> promises = phase(MessageType.ASK_PROMISE, List.of());
    if (promises == null) {
      return;
    }
    Vote latest =
        promises.values().stream().max(Comparator.comparingLong(Vote::votedIn)).orElseThrow();
    List<Integer> survivors = latest.votedIn() == 0 ? proposal : latest.votedFor();
    if (phase(MessageType.ASK_VOTE, survivors) != null) {
      synchronized (coordinator) {
        if (!coordinator.exits.isExiting(control.rank())) {
          coordinator.decide(record, survivors);
        }
      }
    }
  }

  /** The agreeing answers of a quorum, or null. */
  private @Nullable Map<Integer, Vote> phase(MessageType question, List<Integer> survivors) {
    try (PeerQuery<Vote> query =
        new PeerQuery<>(
            coordinator,
            question,
            record.id,
            out -> out.putLong(number).putRanks(survivors),
            in -> Vote.decode(in, control.size()))) {
      query.ask(control.rank());
      members.stream().filter(member -> member != control.rank()).forEach(query::ask);
      PauseAwareTimer time = new PauseAwareTimer();
      while (time.elapsed() < coordinator.patience) {
        Map<Integer, Vote> votes = query.answers();
        long highest = votes.values().stream().mapToLong(Vote::promised).max().orElse(number);
        // A voter that knows the outcome has sent it ahead of its answer.
        if (highest > number || isOver.getAsBoolean()) {
          synchronized (coordinator) {
            record.voter().outbidBy = highest;
          }
          return null;
        }
        if (Quorum.suffices(votes.keySet(), members, member -> isGoneForAll(member, votes))) {
          return votes;
        }
        if (members.stream().allMatch(m -> votes.containsKey(m) || control.presence(m).isLost())) {
          return null;
        }
        time.nap();
      }
      return null;
    }
  }

  /**
   * A dead rank's last words could still tell some voter of another outcome, until it has seen it
   * go.
   */
  private static boolean isGoneForAll(int member, Map<Integer, Vote> votes) {
    return votes.values().stream().anyMatch(vote -> vote.gone().contains(member))
        && votes.values().stream().noneMatch(vote -> vote.living().contains(member));
  }
}
