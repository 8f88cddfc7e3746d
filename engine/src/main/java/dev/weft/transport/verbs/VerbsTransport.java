package dev.weft.transport.verbs;

import dev.weft.WeftException;
import dev.weft.bootstrap.Peers;
import dev.weft.transport.Transport;
import java.util.List;

/** Links over RDMA queue pairs. */
public final class VerbsTransport {
  private VerbsTransport() {}

  /** Starts on libibverbs. Collective over all ranks. */
  public static Transport start(Peers peers) {
    return start(peers, List::of);
  }

  /** Starts on the given fabric. Collective over all ranks. */
  public static Transport start(Peers peers, Fabric fabric) {
    throw new WeftException("this build has no verbs transport yet", List.of());
  }
}
