package dev.weft.internal.shrink;

import dev.weft.internal.shrink.AgreementMessage.Decided;
import dev.weft.internal.shrink.AgreementMessage.Intent;
import dev.weft.internal.shrink.AgreementMessage.Reply;
import dev.weft.internal.shrink.AgreementMessage.Request;
import dev.weft.internal.shrink.AgreementMessage.RollCall;
import dev.weft.internal.shrink.AgreementMessage.Shrinking;
import dev.weft.internal.shrink.AgreementMessage.Vote;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One rank's state in the agreement on one group's survivors. It answers messages whether or not
 * the rank has called shrink(), and a {@link ShrinkProtocol} drives it once the rank has. The
 * caller keeps other threads out.
 */
public final class SurvivorAgreement {
  /** Where the agreement's output goes. Neither method may block. */
  public interface Output {
    void send(int peer, AgreementMessage message);

    /** The outcome is known, and the other members should hear of it. It may be called again. */
    void decided();
  }

  private final PeerView view;
  private final Output output;
  private final PaxosAcceptor acceptor = new PaxosAcceptor();
  private final BitSet shrinking = new BitSet();
  private final Map<Integer, Reply> replies = new HashMap<>();
  private Intent intent = Intent.UNDECIDED;
  private @Nullable PaxosProposer proposer;
  private List<Integer> members = List.of();
  private long highestSeen;
  private Readiness readiness = Readiness.PLAIN;
  private @Nullable Successor decision;

  /** The lower rank that asked something last, or -1, and when. */
  private int leader = -1;

  private long leaderHeard;

  public SurvivorAgreement(PeerView view, Output output) {
    this.view = view;
    this.output = output;
  }

  public void receive(int peer, AgreementMessage message) {
    switch (message) {
      case Shrinking _ -> shrinking.set(peer);
      case Reply reply -> replies.put(peer, reply);
      case Vote vote -> count(peer, vote);
      case Decided decided -> decide(decided.successor());
      case RollCall _ -> answer(peer, new Reply(intent, view.unheard(), view.gone(), readiness));
      case Request request -> answer(peer, acceptor.answer(request, view));
    }
  }

  public @Nullable Successor decision() {
    return decision;
  }

  /** Whether the peer waits in shrink() for this rank, which has not called it. */
  public boolean isAwaitedBy(int peer) {
    return shrinking.get(peer) && intent == Intent.UNDECIDED && decision == null;
  }

  /** This rank will not be in the new group. It still votes. Allocates nothing. */
  public void withdraw() {
    intent = Intent.OUT;
    proposer = null;
  }

  /** This rank has closed the group, which is a withdrawal unless it has called shrink(). */
  public void close() {
    intent = intent == Intent.UNDECIDED ? Intent.OUT : intent;
  }

  void join(List<Integer> groupMembers, Readiness own) {
    readiness = own;
    members = groupMembers;
    intent = Intent.STAYING;
  }

  void callRoll(int member) {
    send(member, new RollCall());
  }

  /** Each member's latest answer to a roll call. */
  Map<Integer, Reply> replies() {
    return replies;
  }

  /** For how long no lower rank has led, or -1 if none did, or the last one is lost. */
  long leaderSilence() {
    return leader < 0 || view.state(leader).isLost() ? -1 : view.nanoTime() - leaderHeard;
  }

  /** Begins a ballot, which replaces this rank's earlier one. */
  void propose(Successor successor) {
    long highest = Math.max(acceptor.promised(), highestSeen);
    proposer = new PaxosProposer(view.self(), highest, members, successor);
    askAll(proposer.request());
  }

  boolean isProposing() {
    return proposer != null && !proposer.hasFailed(view);
  }

  /** A rank that knows the outcome gives no vote, so it helps no other value to be chosen. */
  private void answer(int peer, AgreementMessage answer) {
    if (peer < view.self()) {
      leader = peer;
      leaderHeard = view.nanoTime();
    }
    send(peer, decision == null ? answer : new Decided(decision));
  }

  private void count(int member, Vote vote) {
    PaxosProposer current = proposer;
    if (current == null) {
      return;
    }
    if (current.count(member, vote)) {
      askAll(current.request());
    }
    highestSeen = current.highestSeen();
    Successor chosen = current.chosen();
    if (chosen != null && !view.isExiting()) {
      decide(chosen);
    }
  }

  private void decide(Successor successor) {
    decision = decision == null ? successor : decision;
    output.decided();
  }

  /** This rank goes first, so that it never uses a ballot's number twice. */
  private void askAll(Request request) {
    send(view.self(), request);
    members.stream().filter(m -> m != view.self()).forEach(member -> send(member, request));
  }

  private void send(int peer, AgreementMessage message) {
    if (peer == view.self()) {
      receive(peer, message);
    } else {
      output.send(peer, message);
    }
  }
}
