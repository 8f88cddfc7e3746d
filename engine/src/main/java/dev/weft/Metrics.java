package dev.weft;

import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/**
 * A snapshot of one rank's counters, from {@link Group#metrics()}. They cover all of the rank's
 * groups, open or closed, since it joined the job, and never decrease. Every snapshot of a rank has
 * the same keys, in ascending order, except that peers are added when the job {@linkplain
 * Group#grow grows}.
 *
 * @param worldRank the rank that counted, as the whole job numbers it now
 * @param operations the calls by operation, such as {@code all_reduce} or {@code send}
 * @param peers the traffic with each other rank of the job, by its world rank
 * @param failures how many of the rank's groups have failed, by cause: {@code aborted}, {@code
 *     mismatch}, {@code peer_lost} or {@code timeout}
 */
public record Metrics(
    int worldRank,
    Map<String, Calls> operations,
    Map<Integer, Traffic> peers,
    Map<String, Long> failures) {

  /**
   * Copies the maps.
   *
   * @param worldRank the rank that counted
   * @param operations the calls by operation
   * @param peers the traffic by world rank
   * @param failures the failed groups by cause
   */
  public Metrics {
    operations = sorted(operations);
    peers = sorted(peers);
    failures = sorted(failures);
  }

  /**
   * The calls of one operation, in all its forms: blocking or asynchronous, even or uneven, on one
   * buffer or a bucket.
   *
   * @param completed how many have succeeded
   * @param failed how many have thrown because their group failed
   * @param bytes the size of the completed calls, each of which counts the larger of this rank's
   *     input and output
   * @param time how long the completed calls ran, without their time in a queue
   * @param waiting how long calls have waited for peers, a call in progress included
   */
  public record Calls(long completed, long failed, long bytes, Duration time, Duration waiting) {}

  /**
   * What has moved between this rank and one peer, or all the peers of a transport. The bytes
   * include those that ranks read and write in each other's shared memory, and leave out headers.
   *
   * @param transport {@code shm}, {@code tcp} or {@code verbs}
   * @param sentMessages the messages sent, of which a call may need many
   * @param sentBytes the bytes sent
   * @param receivedMessages the messages received
   * @param receivedBytes the bytes received
   * @param waiting how long calls have waited; a wait for several peers is divided among them
   */
  public record Traffic(
      String transport,
      long sentMessages,
      long sentBytes,
      long receivedMessages,
      long receivedBytes,
      Duration waiting) {

    private Traffic plus(Traffic other) {
      return new Traffic(
          transport,
          sentMessages + other.sentMessages,
          sentBytes + other.sentBytes,
          receivedMessages + other.receivedMessages,
          receivedBytes + other.receivedBytes,
          waiting.plus(other.waiting));
    }
  }

  /** {@return the traffic with all peers, added up by the name of their transport} */
  public Map<String, Traffic> transports() {
    Map<String, Traffic> sums = new TreeMap<>();
    for (Traffic traffic : peers.values()) {
      sums.merge(traffic.transport(), traffic, Traffic::plus);
    }
    return Collections.unmodifiableMap(sums);
  }

  private static <K extends Comparable<K>, V> Map<K, V> sorted(Map<K, V> map) {
    return Collections.unmodifiableMap(new TreeMap<>(map));
  }
}
