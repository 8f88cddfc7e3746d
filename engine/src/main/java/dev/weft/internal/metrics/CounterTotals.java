package dev.weft.internal.metrics;

import dev.weft.Metrics;
import dev.weft.internal.call.Operation;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** The sum of several groups' counters, with peers named by their world ranks. */
final class CounterTotals {
  final CallCounters[] operations = new CallCounters[Operation.values().length];
  final PeerCounters[] peers;
  final long[] failures = new long[FailureCause.values().length];

  CounterTotals(int worldSize) {
    for (int i = 0; i < operations.length; i++) {
      operations[i] = new CallCounters();
    }
    peers = new PeerCounters[worldSize];
    for (int peer = 0; peer < worldSize; peer++) {
      peers[peer] = new PeerCounters(peer);
    }
  }

  void add(CounterTotals other) {
    for (int i = 0; i < operations.length; i++) {
      operations[i].add(other.operations[i]);
    }
    for (int peer = 0; peer < other.peers.length; peer++) {
      peers[peer].add(other.peers[peer]);
    }
    for (int i = 0; i < failures.length; i++) {
      failures[i] += other.failures[i];
    }
  }

  /** Lists the peers whose transports are named. */
  Metrics snapshot(int rank, Map<Integer, String> transports) {
    Map<Integer, Metrics.Traffic> traffic = new HashMap<>();
    transports.forEach((peer, name) -> traffic.put(peer, peers[peer].snapshot(name)));
    Map<String, Long> failed = new HashMap<>();
    for (FailureCause cause : FailureCause.values()) {
      failed.put(cause.name().toLowerCase(Locale.ROOT), failures[cause.ordinal()]);
    }
    return new Metrics(rank, calls(), traffic, failed);
  }

  private Map<String, Metrics.Calls> calls() {
    Map<String, CallCounters> sums = new HashMap<>();
    for (Operation operation : Operation.values()) {
      sums.computeIfAbsent(key(operation), _ -> new CallCounters())
          .add(operations[operation.ordinal()]);
    }
    Map<String, Metrics.Calls> calls = new HashMap<>();
    sums.forEach((key, sum) -> calls.put(key, sum.snapshot()));
    return calls;
  }

  private static String key(Operation operation) {
    return operation.name().replace("_BUCKET", "").replace("_UNEVEN", "").toLowerCase(Locale.ROOT);
  }
}
