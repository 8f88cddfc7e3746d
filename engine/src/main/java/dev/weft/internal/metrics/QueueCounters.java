package dev.weft.internal.metrics;

import dev.weft.internal.call.Operation;
import java.util.ArrayList;
import java.util.List;

/**
 * Counts the calls of one queue, and their traffic. Peers are named by their ranks in the group.
 */
public final class QueueCounters {
  private final CallCounters[] operations = new CallCounters[Operation.values().length];
  private final List<PeerCounters> peers = new ArrayList<>();

  /** An index, because storing a reference would cost each call the collector's barrier. */
  private int running;

  public QueueCounters() {
    for (int i = 0; i < operations.length; i++) {
      operations[i] = new CallCounters();
    }
  }

  /** Names the operation to which the next waits belong, and returns its counters. */
  public CallCounters begin(Operation operation) {
    running = operation.ordinal();
    return operations[running];
  }

  public void waited(long nanos) {
    operations[running].waitedNanos += nanos;
  }

  /** Any thread may call it, since a refused call has no turn. */
  public synchronized void failed(Operation operation) {
    operations[operation.ordinal()].failed++;
  }

  /** Makes counters for a peer, which the caller keeps. */
  public synchronized PeerCounters addPeer(int peer) {
    PeerCounters counters = new PeerCounters(peer);
    peers.add(counters);
    return counters;
  }

  /** Any thread may call it, and gets recent values. */
  synchronized void addTo(CounterTotals totals, List<Integer> worldRanks) {
    for (int i = 0; i < operations.length; i++) {
      totals.operations[i].add(operations[i]);
    }
    for (int i = 0; i < peers.size(); i++) {
      totals.peers[worldRanks.get(peers.get(i).peer)].add(peers.get(i));
    }
  }
}
