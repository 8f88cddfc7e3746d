package dev.weft.internal.group;

import dev.weft.internal.algorithm.GroupTopology;
import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.metrics.GroupCounters;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.Waiter;
import org.jspecify.annotations.Nullable;

/** What all the call queues of one group share: its identity, topology, recorder and health. */
final class GroupContext {
  final RankContext rank;
  final GroupId id;
  final GroupTopology topology;
  final GroupHealth health;
  final GroupLog log;
  final GroupCounters counters;

  /** Whether this machine runs more ranks than it has cores, or CPU time, for them. */
  final boolean crowded;

  final Runnable abortOnInterrupt;

  GroupContext(RankContext rank, GroupId id, String description, @Nullable GroupHealth parent) {
    this.rank = rank;
    this.id = id;
    int[] members = new int[id.members().size()];
    for (int i = 0; i < members.length; i++) {
      members[i] = id.members().get(i);
    }
    topology =
        rank.transports.layout(
            id.members(), id.members().indexOf(rank.control.rank()), rank.reproducible, rank.hosts);
    log = rank.recorder.register(id.name(), description, members, rank.control.timeout());
    health = rank.coordinator.watch(id, parent);
    counters = rank.counters.open(id.members(), health::failureCause);
    crowded = rank.hosts.isCrowded();
    GroupHealth aborted = health;
    abortOnInterrupt = () -> aborted.abort("was interrupted while it waited for a call");
  }

  Transport transportTo(int worldRank) {
    return rank.transports.between(id, rank.control.rank(), worldRank);
  }

  Waiter newWaiter() {
    Waiter waiter = new Waiter(health, rank.control.timeout());
    if (rank.hosts.isRationed()) {
      waiter.saveCpuTime();
    }
    return waiter;
  }

  String threadName(String queue) {
    return "weft-rank" + rank.control.rank() + "-group" + id.name() + "-" + queue;
  }
}
