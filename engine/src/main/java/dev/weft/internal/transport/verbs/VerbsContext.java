package dev.weft.internal.transport.verbs;

import dev.weft.internal.control.ControlChannel;
import java.util.List;

/**
 * What all of one rank's connections share.
 *
 * @param reliable whether the job uses the RC profile, and not UC
 * @param bulk whether large messages have queue pairs of their own, or go through 4 KiB frames
 */
record VerbsContext(
    ControlChannel peers,
    Wiring wiring,
    Ports ports,
    boolean reliable,
    boolean bulk,
    FramePool pool,
    ArenaRegistry arenas,
    ByteCounts byteCounts) {

  /** This rank's end of each cable to a peer. */
  List<Port> cablesTo(int peer) {
    return ports.named(wiring.devices(peers.rank(), peer));
  }

  void close() {
    arenas.close();
    pool.close();
    ports.close();
  }
}
