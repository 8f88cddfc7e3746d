package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The ranks that are proven to be out of the job. A rank whose JVM is exiting promises to form no
 * new group, which makes the end of its connection a proof from any host. The coordinator's lock
 * guards it.
 */
final class ProvenExits {
  private final ControlPlane control;

  /** The ranks that have promised, each with the failure that drove it out, if any. */
  private final Map<Integer, @Nullable Failure> promises = new HashMap<>();

  /** The ranks whose end a peer saw, and reported before it left. */
  private final Set<Integer> witnessed = new HashSet<>();

  ProvenExits(ControlPlane control) {
    this.control = control;
  }

  void promised(int rank, @Nullable Failure cause) {
    promises.put(rank, cause);
  }

  void witnessed(List<Integer> ranks) {
    witnessed.addAll(ranks);
  }

  boolean isExiting(int rank) {
    return promises.containsKey(rank);
  }

  @Nullable Failure cause(int rank) {
    return promises.get(rank);
  }

  boolean isProven(int rank) {
    return control.peerState(rank).isGone()
        || (isExiting(rank) && control.peerState(rank).isLost());
  }

  /** The peers that said goodbye, or whose JVM ran its shutdown hooks and has ended. */
  List<Integer> orderly() {
    return control.knownPeers().stream().filter(this::hasLeft).sorted().toList();
  }

  private boolean hasLeft(int rank) {
    PeerState state = control.peerState(rank);
    return state == PeerState.LEFT || (isExiting(rank) && state.isLost());
  }

  /** All that this rank can vouch for to others. */
  List<Integer> proven() {
    List<Integer> ranks = new ArrayList<>(control.gonePeers());
    for (int rank : promises.keySet()) {
      if (isProven(rank)) {
        ranks.add(rank);
      }
    }
    ranks.addAll(witnessed);
    return ranks;
  }
}
