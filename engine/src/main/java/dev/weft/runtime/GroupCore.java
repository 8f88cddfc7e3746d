package dev.weft.runtime;

import dev.weft.collective.Layout;
import dev.weft.recorder.GroupLog;
import dev.weft.runtime.failure.GroupId;
import dev.weft.runtime.failure.Watch;
import dev.weft.transport.Waiter;
import org.jspecify.annotations.Nullable;

/** What all the lines of one group share: its identity, wiring, recorder and failure state. */
final class GroupCore {
  final Rank rank;
  final GroupId id;
  final Layout layout;
  final Watch watch;
  final GroupLog log;
  final boolean crowded;
  final Runnable abortOnInterrupt;

  GroupCore(Rank rank, GroupId id, String description, @Nullable Watch parent) {
    this.rank = rank;
    this.id = id;
    int[] members = new int[id.members().size()];
    for (int i = 0; i < members.length; i++) {
      members[i] = id.members().get(i);
    }
    layout =
        rank.routes.layout(id.members(), id.members().indexOf(rank.job.rank()), rank.reproducible);
    log = rank.recorder.register(id.name(), description, members, rank.job.timeout());
    watch = rank.supervisor.watch(id, parent);
    crowded = rank.hosts.isCrowded();
    Watch aborted = watch;
    abortOnInterrupt = () -> aborted.abort("was interrupted while it waited for a call");
  }

  Waiter newWaiter() {
    return new Waiter(watch, rank.job.timeout());
  }

  String threadName(String line) {
    return "weft-rank" + rank.job.rank() + "-group" + id.name() + "-" + line;
  }
}
