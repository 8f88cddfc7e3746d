package dev.weft.internal.device;

import java.util.ArrayList;
import java.util.List;

/**
 * Puts the launches of one rank's communicators into an order that all ranks share, although its
 * groups run on threads of their own. NCCL can deadlock in any other order.
 *
 * <p>This is Skeen's algorithm. Each rank of a call proposes a time from its own logical clock, the
 * latest proposal becomes the call's time, and calls are launched in the order of their times. A
 * call is proposed only once all of its ranks have made it, so no launch waits for a program.
 */
final class LaunchOrder {
  /** One communicator's place in the order. It has at most one call there. */
  static final class Place {
    private final long key;
    private long time;

    /** The key breaks ties, so it must be the same on all ranks of the communicator. */
    Place(long key) {
      this.key = key;
    }

    private boolean isBefore(Place other) {
      return time != other.time ? time < other.time : key < other.key;
    }
  }

  private final List<Place> pending = new ArrayList<>();
  private long clock;

  synchronized long propose(Place place) {
    place.time = ++clock;
    pending.add(place);
    return place.time;
  }

  synchronized void decide(Place place, long latestProposal) {
    place.time = latestProposal;
    clock = Math.max(clock, latestProposal);
  }

  /** Whether a decided call may launch. Once that is so, it stays so until the call is removed. */
  synchronized boolean isFirst(Place place) {
    for (int i = 0; i < pending.size(); i++) {
      if (pending.get(i).isBefore(place)) {
        return false;
      }
    }
    return true;
  }

  synchronized void remove(Place place) {
    pending.remove(place);
  }
}
