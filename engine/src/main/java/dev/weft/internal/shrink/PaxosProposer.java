package dev.weft.internal.shrink;

import dev.weft.internal.shrink.AgreementMessage.Request;
import dev.weft.internal.shrink.AgreementMessage.Vote;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One ballot of single-decree Paxos. Any member may hold one at any time: rivals and deaths can
 * make it fail, but can never get two different values chosen.
 */
final class PaxosProposer {
  /** A ballot's low bits are its proposer's world rank, so no two are equal. */
  private static final int RANK_BITS = 20;

  private final List<Integer> members;
  private final Successor proposal;
  private final Map<Integer, Vote> votes = new HashMap<>();
  private Request request;
  private long highestSeen;

  PaxosProposer(int self, long highestSeen, List<Integer> members, Successor proposal) {
    this.members = members;
    this.proposal = proposal;
    request = new Request((((highestSeen >>> RANK_BITS) + 1) << RANK_BITS) | self, Successor.NONE);
    this.highestSeen = request.ballot();
  }

  /** What every member must be asked in the current phase. */
  Request request() {
    return request;
  }

  long highestSeen() {
    return highestSeen;
  }

  /** Returns whether the vote ended the first phase, so that there is a new request. */
  boolean count(int member, Vote vote) {
    highestSeen = Math.max(highestSeen, vote.promised());
    if (!vote.request().equals(request) || vote.promised() != request.ballot()) {
      return false;
    }
    votes.put(member, vote);
    if (!request.value().isNone() || !hasQuorum()) {
      return false;
    }
    // An earlier ballot may have chosen the value that was accepted last, so that one must stand.
    Request latest = vote.accepted();
    for (Vote each : votes.values()) {
      latest = each.accepted().ballot() > latest.ballot() ? each.accepted() : latest;
    }
    request = new Request(request.ballot(), latest.ballot() == 0 ? proposal : latest.value());
    votes.clear();
    return true;
  }

  /** The value that a quorum has accepted, if there is one yet. */
  @Nullable Successor chosen() {
    return !request.value().isNone() && hasQuorum() ? request.value() : null;
  }

  /** Whether a higher ballot is about, or no vote that could make a quorum is still to come. */
  boolean hasFailed(PeerView view) {
    return highestSeen > request.ballot()
        || members.stream().allMatch(m -> votes.containsKey(m) || view.state(m).isLost());
  }

  private boolean hasQuorum() {
    return Quorum.suffices(votes.keySet(), members, this::isGoneForAll);
  }

  /** A dead rank's last message could tell a voter that is still connected of another outcome. */
  private boolean isGoneForAll(int member) {
    return votes.values().stream().anyMatch(vote -> vote.gone().contains(member))
        && votes.values().stream().noneMatch(vote -> vote.connected().contains(member));
  }
}
