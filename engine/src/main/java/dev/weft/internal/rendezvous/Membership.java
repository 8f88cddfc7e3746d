package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Topic;
import java.util.List;

/**
 * What a rank knows once the job has met.
 *
 * @param rank this rank
 * @param jobId the job's random number
 * @param cards where every rank listens
 * @param door this rank's listening socket, not yet open to visitors
 */
public record Membership(int rank, long jobId, List<PeerAddress> cards, Acceptor door) {
  public int size() {
    return cards.size();
  }

  public ConnectRequest hello(ConnectRequest.Purpose purpose, int peer, Topic topic) {
    return new ConnectRequest(purpose, rank, peer, size(), jobId, topic);
  }
}
