package dev.weft.runtime.failure;

import dev.weft.bootstrap.Job;
import dev.weft.runtime.failure.Voter.Vote;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One try of single-decree Paxos to fix a group's survivors. Any member may hold one at any time:
 * rivals and deaths can make it fail, but can never get two different lists chosen.
 */
final class Ballot {
  /** A ballot's low bits are its holder's world rank, so no two are equal. */
  private static final int RANK_BITS = 20;

  private final Supervisor supervisor;
  private final Job job;
  private final Ledger ledger;
  private final List<Integer> members;
  private final BooleanSupplier isOver;
  private final long number;

  Ballot(Supervisor supervisor, Ledger ledger, List<Integer> members, BooleanSupplier isOver) {
    this.supervisor = supervisor;
    this.ledger = ledger;
    this.members = members;
    this.isOver = isOver;
    job = supervisor.job;
    synchronized (supervisor) {
      long highest = Math.max(ledger.voter().promised(), ledger.voter().outbidBy);
      number = (((highest >>> RANK_BITS) + 1) << RANK_BITS) | job.rank();
    }
  }

  /** Gets the proposal chosen, or else a list that an earlier ballot may have chosen. */
  void hold(List<Integer> proposal) {
    Map<Integer, Vote> promises = phase(Notice.ASK_PROMISE, List.of());
    if (promises == null) {
      return;
    }
    Vote latest =
        promises.values().stream().max(Comparator.comparingLong(Vote::votedIn)).orElseThrow();
    List<Integer> survivors = latest.votedIn() == 0 ? proposal : latest.votedFor();
    if (phase(Notice.ASK_VOTE, survivors) != null) {
      synchronized (supervisor) {
        if (!supervisor.exits.isExiting(job.rank())) {
          supervisor.decide(ledger, survivors);
        }
      }
    }
  }

  /** The agreeing answers of a quorum, or null. */
  private @Nullable Map<Integer, Vote> phase(Notice question, List<Integer> survivors) {
    try (Survey<Vote> survey =
        new Survey<>(
            supervisor,
            question,
            ledger.id,
            out -> out.putLong(number).putRanks(survivors),
            in -> Vote.decode(in, job.size()))) {
      survey.ask(job.rank());
      members.stream().filter(member -> member != job.rank()).forEach(survey::ask);
      Stopwatch time = new Stopwatch();
      while (time.elapsed() < supervisor.patience) {
        Map<Integer, Vote> votes = survey.answers();
        long highest = votes.values().stream().mapToLong(Vote::promised).max().orElse(number);
        // A voter that knows the outcome has sent it ahead of its answer.
        if (highest > number || isOver.getAsBoolean()) {
          synchronized (supervisor) {
            ledger.voter().outbidBy = highest;
          }
          return null;
        }
        if (Quorum.suffices(votes.keySet(), members, member -> isGoneForAll(member, votes))) {
          return votes;
        }
        if (members.stream().allMatch(m -> votes.containsKey(m) || job.presence(m).isLost())) {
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
