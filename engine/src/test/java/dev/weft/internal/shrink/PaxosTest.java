package dev.weft.internal.shrink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.shrink.AgreementMessage.Request;
import dev.weft.internal.shrink.AgreementMessage.Vote;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Orders of events that are too rare for the simulation to meet. */
class PaxosTest {
  private static final Request NONE = new Request(0, Successor.NONE);

  @Test
  void aLateRequestDoesNotReplaceTheListOfAHigherBallot() {
    PeerView view = new AgreementSimulation(3, 0).members.getFirst();
    PaxosAcceptor acceptor = new PaxosAcceptor();
    Request newer = new Request(7, Successor.of(List.of(0, 1)));
    acceptor.answer(newer, view);
    Vote vote = acceptor.answer(new Request(5, Successor.of(List.of(0, 2))), view);
    assertThat(vote.promised()).isEqualTo(7);
    assertThat(vote.accepted()).isEqualTo(newer);
  }

  /** Ranks 0 and 1 are dead, but their decision may still be on its way to rank 3. */
  @Test
  void aMinorityIsNoQuorumWhileAVoterIsConnectedToADeadRank() {
    PaxosProposer proposer =
        new PaxosProposer(2, 0, List.of(0, 1, 2, 3), Successor.of(List.of(2, 3)));
    Request first = proposer.request();
    List<Integer> dead = List.of(0, 1);
    assertThat(proposer.count(2, new Vote(first, first.ballot(), NONE, List.of(3), dead)))
        .isFalse();
    assertThat(proposer.count(3, new Vote(first, first.ballot(), NONE, List.of(0, 2), List.of())))
        .isFalse();
    assertThat(proposer.count(3, new Vote(first, first.ballot(), NONE, List.of(2), List.of())))
        .isTrue();
    assertThat(proposer.request().value().survivors()).containsExactly(2, 3);
  }
}
