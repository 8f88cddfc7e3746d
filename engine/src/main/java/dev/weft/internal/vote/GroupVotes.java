package dev.weft.internal.vote;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One rank's votes in one group, and its answers to peers that miss it in theirs. A queue is named
 * by the group ranks of its sender and receiver, which for collectives are {@link Vote#NOBODY}.
 */
public final class GroupVotes {
  /** What the votes need to know of their group. Any thread may ask. */
  public interface Queues {
    /** The id of one of three lanes that only votes use. */
    long lane(int index);

    Link open(Lane lane, int worldPeer);

    /** The number of the last call that began to run at this rank's end of a queue. */
    long begun(int sender, int receiver);

    boolean hasLeft(int worldPeer);
  }

  /** Votes are small, and transports give the least memory to the links of large groups. */
  private static final int BUDGET_MEMBERS = 1024;

  final int rank;
  final Long id;
  private final VoteService service;
  private final List<Integer> members;
  private final Queues queues;
  private final Map<Long, Vote> votes = new ConcurrentHashMap<>();
  private volatile @Nullable String refusal;

  public GroupVotes(VoteService service, long id, List<Integer> members, int rank, Queues queues) {
    this.service = service;
    this.id = id;
    this.members = members;
    this.rank = rank;
    this.queues = queues;
  }

  /** Starts to answer peers. */
  public void open() {
    service.add(this);
  }

  public Vote on(int sender, int receiver) {
    return votes.computeIfAbsent(key(sender, receiver), _ -> new Vote(this, sender, receiver));
  }

  /** Notes why this rank will offer no call of the group, so that its peers stop voting. */
  public void refuse(String reason) {
    refusal = reason;
  }

  /** No call may be running. */
  public void close() {
    service.remove(this);
    if (!votes.isEmpty()) {
      votes.values().forEach(Vote::close);
    }
  }

  int size() {
    return members.size();
  }

  int rankOf(int worldRank) {
    return members.indexOf(worldRank);
  }

  boolean hasLeft(int peer) {
    return queues.hasLeft(members.get(peer));
  }

  /** Two ranks have a link for their collectives, and one for each direction of their messages. */
  long lane(Vote vote) {
    return queues.lane(vote.sender == Vote.NOBODY ? 0 : vote.sender < vote.receiver ? 1 : 2);
  }

  VoteLink open(Vote vote, int peer, long longestMessage) {
    int worldPeer = members.get(peer);
    Link link = queues.open(new Lane(lane(vote), BUDGET_MEMBERS), worldPeer);
    return new VoteLink(link, worldPeer, longestMessage);
  }

  void ask(Vote vote, int peer, long call, long question) {
    MessageEncoder message = message(true, vote.sender, vote.receiver, call, question);
    service.post(members.get(peer), message);
  }

  /** Takes a question or an answer, on the control plane's thread. */
  void received(int worldPeer, MessageDecoder in) {
    boolean isQuestion = in.getFlag();
    int sender = in.getBelow(size() + 1) - 1;
    int receiver = in.getBelow(size() + 1) - 1;
    long call = in.getLong();
    long question = in.getLong();
    if (isQuestion) {
      service.post(worldPeer, answer(sender, receiver, call, question));
      return;
    }
    Vote vote = votes.get(key(sender, receiver));
    if (vote != null) {
      boolean declined = in.getFlag();
      String reason = in.getText();
      if (!reason.isEmpty()) {
        vote.refuse(reason);
      }
      vote.absent.answered(call, question, declined);
    }
  }

  private MessageEncoder answer(int sender, int receiver, long call, long question) {
    // A call is offered before it begins, so this must be read first.
    boolean begun = queues.begun(sender, receiver) >= call;
    Vote vote = votes.get(key(sender, receiver));
    String reason = refusal != null || vote == null ? refusal : vote.refusal();
    boolean declined = reason != null || (begun && (vote == null || !vote.standsBy(call)));
    return message(false, sender, receiver, call, question)
        .putFlag(declined)
        .putText(reason == null ? "" : reason);
  }

  private MessageEncoder message(
      boolean isQuestion, int sender, int receiver, long call, long question) {
    return new MessageEncoder()
        .putLong(id)
        .putFlag(isQuestion)
        .putInt(sender + 1)
        .putInt(receiver + 1)
        .putLong(call)
        .putLong(question);
  }

  private long key(int sender, int receiver) {
    return (long) sender * size() + receiver;
  }
}
