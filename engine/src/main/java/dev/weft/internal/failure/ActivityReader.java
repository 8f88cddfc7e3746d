package dev.weft.internal.failure;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.status.Activity;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Reads what a rank's groups are doing, for an observer. It runs under the coordinator's lock, and
 * changes nothing that the failure detector goes by.
 */
final class ActivityReader {
  private ActivityReader() {}

  static Activity read(FailureCoordinator coordinator, List<GroupHealth> openGroups) {
    List<Activity.OpenGroup> groups = new ArrayList<>();
    List<Activity.RunningCall> calls = new ArrayList<>();
    Failure failure = null;
    for (GroupHealth health : openGroups) {
      if (health.overcome) {
        continue;
      }
      long begun = 0;
      for (QueueInspector.Entry queue : health.queues.all()) {
        long sequence = queue.status.begun();
        begun = queue.peer == QueueInspector.EVERYONE ? sequence : begun;
        CallSignature signature = queue.status.signature(sequence);
        if (!health.raised() && signature != null && sequence == queue.turn()) {
          calls.add(call(health, queue, sequence, signature, openGroups));
        }
      }
      BitSet members = new BitSet();
      health.group.members().forEach(members::set);
      groups.add(new Activity.OpenGroup(health.group.name(), members, begun, health.shrinking));
      failure = failure == null ? health.failure() : failure;
    }
    return new Activity(
        groups,
        calls,
        failure == null ? "" : failure.message(),
        failure == null ? List.of() : failure.culprits(),
        coordinator.exits.orderly(),
        cutShort(coordinator.control));
  }

  private static Activity.RunningCall call(
      GroupHealth health,
      QueueInspector.Entry queue,
      long sequence,
      CallSignature signature,
      List<GroupHealth> openGroups) {
    boolean collective = queue.peer == QueueInspector.EVERYONE;
    String place =
        collective ? " #" + sequence : (queue.outgoing ? " to rank " : " from rank ") + queue.peer;
    long messages = 0;
    for (LinkProgress flow : queue.status.flows()) {
      messages += flow.posted() + flow.received();
    }
    return new Activity.RunningCall(
        health.group.name(),
        collective,
        sequence,
        signature.describe() + place,
        Math.max(0, queue.age()),
        messages,
        queue.status.isAwaited(),
        health.queues.awaited(queue.status),
        GroupId.lane(health.group.id(), !collective),
        RunningCalls.freeLanes(queue.status, openGroups));
  }

  private static List<Integer> cutShort(ControlPlane control) {
    List<Integer> ranks = new ArrayList<>();
    for (int peer : control.knownPeers()) {
      PeerState state = control.peerState(peer);
      if (state == PeerState.DEAD || state == PeerState.BROKEN) {
        ranks.add(peer);
      }
    }
    return ranks;
  }
}
