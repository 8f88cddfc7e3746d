package dev.weft.internal.group;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.shrink.Readiness;
import dev.weft.internal.shrink.Successor;
import dev.weft.internal.transport.Transport;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Finds a rank's links that would fail the next group as they failed this one. A link is broken for
 * good if its port is down, or if it fails again soon after a shrink gave it a fresh start.
 */
final class BrokenLinks {
  /** A group that has completed this many collectives has shown that its links worked. */
  private static final long PROVEN_CALLS = 32;

  private final GroupContext group;
  private final Set<Integer> suspects = new HashSet<>();
  private final List<Integer> cut = new ArrayList<>();
  private final List<Integer> unusable = new ArrayList<>();

  /**
   * Judges the links of a group that has ended its calls.
   *
   * @param earlier the {@link #suspects} of the group before it
   */
  BrokenLinks(GroupContext group, long completedCalls, Set<Integer> earlier) {
    this.group = group;
    int self = group.rank.control.rank();
    if (completedCalls < PROVEN_CALLS) {
      suspects.addAll(earlier);
    }
    List<Integer> ends = group.health.endsOfBrokenLinks();
    for (int peer : group.id.members()) {
      if (peer != self) {
        boolean failedAgain = ends.contains(self) && ends.contains(peer) && !suspects.add(peer);
        judge(peer, failedAgain);
      }
    }
  }

  private void judge(int peer, boolean failedAgain) {
    Transport transport = group.transportTo(peer);
    if (transport.sharesMemory() || !(failedAgain || transport.isCutFrom(peer))) {
      return;
    }
    (group.rank.transports.isFallback(transport) ? unusable : cut).add(peer);
    suspects.remove(peer);
  }

  /** The peers whose links have failed once. */
  Set<Integer> suspects() {
    return suspects;
  }

  Readiness readiness(long epoch) {
    return new Readiness(epoch, cut, unusable);
  }

  /** Logs the cuts that this rank is the lower end of, since the job is slower from now on. */
  void report(Successor successor) {
    ControlPlane control = group.rank.control;
    for (Successor.Cut each : successor.cuts()) {
      if (each.lower() == control.rank()) {
        EventLoop.log(
            Level.WARNING,
            "Weft uses TCP between "
                + control.name(each.lower())
                + " and "
                + control.name(each.higher())
                + ", because RDMA between them does not work; check the cable");
      }
    }
  }
}
