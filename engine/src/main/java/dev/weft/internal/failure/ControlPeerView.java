package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.shrink.PeerView;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Shows the agreement on survivors what the control plane knows of the peers. */
final class ControlPeerView implements PeerView {
  /** A cut can fail a call by its timeout long before the peer counts as silent. */
  private static final long OVERDUE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final ControlPlane control;
  private final ProvenExits exits;

  ControlPeerView(ControlPlane control, ProvenExits exits) {
    this.control = control;
    this.exits = exits;
  }

  @Override
  public int self() {
    return control.rank();
  }

  @Override
  public String name(int rank) {
    return control.name(rank);
  }

  @Override
  public PeerState state(int rank) {
    return control.peerState(rank);
  }

  @Override
  public List<Integer> unheard() {
    return control.knownPeers().stream()
        .filter(
            peer ->
                control.isQuiet(peer)
                    || control.unansweredNanos(peer) > OVERDUE_NANOS
                    || state(peer).isLost())
        .toList();
  }

  @Override
  public List<Integer> connected() {
    return control.knownPeers().stream().filter(control::isConnected).toList();
  }

  @Override
  public List<Integer> gone() {
    return exits.proven();
  }

  @Override
  public boolean isExiting() {
    return exits.isExiting(self());
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }
}
