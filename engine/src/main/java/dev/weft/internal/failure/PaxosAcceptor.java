package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rank's part as an acceptor in the Paxos round that picks a group's survivors. It answers on the
 * side channel's thread under the supervisor's lock, whether or not the rank has called shrink().
 */
final class PaxosAcceptor {
  /** What a rank means to do. The order is part of the protocol. */
  enum Mind {
    UNDECIDED,
    STAYING,
    OUT
  }

  /**
   * The answer to a roll call.
   *
   * @param mind whether the rank wants to be a survivor
   * @param unheard the ranks that it cannot hear, with which it cannot share a group
   * @param gone the ranks of whose end it has proof
   */
  record Stance(Mind mind, List<Integer> unheard, List<Integer> gone) {
    static Stance decode(MessageDecoder in, int worldSize) {
      return new Stance(
          in.getChoice(Mind.values()), in.getRanks(worldSize), in.getRanks(worldSize));
    }
  }

  /**
   * The answer to either phase of a ballot.
   *
   * @param promised the highest ballot that the rank has seen; it has agreed if that is the asker's
   * @param votedIn the ballot of its latest vote, or 0
   * @param votedFor the survivors that it voted for
   * @param living the ranks that it is connected to, whose words may still be under way
   * @param gone the ranks of whose end it has proof
   */
  record Vote(
      long promised,
      long votedIn,
      List<Integer> votedFor,
      List<Integer> living,
      List<Integer> gone) {
    static Vote decode(MessageDecoder in, int worldSize) {
      return new Vote(
          in.getLong(),
          in.getLong(),
          in.getRanks(worldSize),
          in.getRanks(worldSize),
          in.getRanks(worldSize));
    }
  }

  /** The members that have said that they are in shrink(). */
  final BitSet shrinking = new BitSet();

  Mind mind = Mind.UNDECIDED;
  @Nullable List<Integer> decision;

  /** The error of its own for which this rank gave up, if it did. */
  @Nullable Failure excuse;

  /** The rank that called the roll last, of those that take precedence over this one, and when. */
  int leader = -1;

  long leaderHeard;

  /** The highest ballot for which one of this rank's own was turned down. */
  long outbidBy;

  private long promised;
  private long votedIn;
  private List<Integer> votedFor = List.of();

  long promised() {
    return promised;
  }

  void answer(
      MessageType question,
      int asker,
      MessageDecoder in,
      MessageEncoder answer,
      GroupRecord record,
      ControlPlane control,
      ProvenExits exits) {
    if (asker < control.rank()) {
      leader = asker;
      leaderHeard = System.nanoTime();
    }
    if (question == MessageType.ASK_STANCE) {
      answer.putByte((mind == Mind.UNDECIDED && record.closed ? Mind.OUT : mind).ordinal());
      answer.putRanks(
          control.contacts().stream()
              .filter(peer -> control.isQuiet(peer) || control.presence(peer).isLost())
              .toList());
      answer.putRanks(exits.proven());
      return;
    }
    long ballot = in.getLong();
    promised = Math.max(promised, ballot);
    if (question == MessageType.ASK_VOTE && ballot == promised) {
      votedFor = in.getRanks(control.size());
      votedIn = ballot;
    }
    answer.putLong(promised).putLong(votedIn).putRanks(votedFor);
    answer.putRanks(control.contacts().stream().filter(control::isConnected).toList());
    answer.putRanks(exits.proven());
  }
}
