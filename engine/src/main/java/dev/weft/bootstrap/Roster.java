package dev.weft.bootstrap;

import java.util.List;

/**
 * What a rank knows once the job has met.
 *
 * @param rank this rank
 * @param jobId the job's random number
 * @param cards where every rank listens
 * @param door this rank's listening socket, not yet open to visitors
 */
record Roster(int rank, long jobId, List<Card> cards, Door door) {
  int size() {
    return cards.size();
  }

  Hello hello(Hello.Purpose purpose, int peer, Topic topic) {
    return new Hello(purpose, rank, peer, size(), jobId, topic);
  }
}
