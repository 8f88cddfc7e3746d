package dev.weft.internal.shrink;

import dev.weft.internal.control.PeerState;
import java.util.List;

/** What one rank knows about the others. All ranks are world ranks. */
public interface PeerView {
  int self();

  /** Such as "rank 2 on node7". */
  String name(int rank);

  PeerState state(int rank);

  /** The ranks that are silent, overdue with the answer to a ping, or unreachable. */
  List<Integer> unheard();

  /** The ranks from which a message may still be on its way. */
  List<Integer> connected();

  /** The ranks that are proven never to act again. */
  List<Integer> gone();

  /** Whether this rank has promised its peers to form no new group. */
  boolean isExiting();

  long nanoTime();
}
