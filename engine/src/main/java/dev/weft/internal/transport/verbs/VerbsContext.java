package dev.weft.internal.transport.verbs;

import dev.weft.internal.control.ControlChannel;
import java.util.List;

/**
 * What all of one rank's connections share: its devices, its registered memory and its counters.
 */
public final class VerbsContext {
  private final ControlChannel control;
  private final VerbsAgreement agreement;
  private final Ports ports;
  private final Wiring wiring;
  private final ArenaRegistry arenas;
  private final ByteCounts byteCounts = new ByteCounts();
  private final FramePool pool;

  /** Registers the staging memory with the ports, and owns the ports once it has returned. */
  public VerbsContext(ControlChannel control, VerbsAgreement agreement, Ports ports) {
    this.control = control;
    this.agreement = agreement;
    this.ports = ports;
    wiring = new Wiring(agreement.matrix(), agreement.switchedCables());
    wiring.add(control.rank(), Capabilities.of(control, control.rank()));
    arenas = new ArenaRegistry(ports.all(), agreement.reliable());
    pool = new FramePool(ports.all(), agreement.reliable(), agreement.bulk() ? FramePool.BYTES : 0);
  }

  ControlChannel control() {
    return control;
  }

  boolean reliable() {
    return agreement.reliable();
  }

  boolean bulk() {
    return agreement.bulk();
  }

  boolean prefersRing() {
    return agreement.prefersRing();
  }

  Ports ports() {
    return ports;
  }

  Wiring wiring() {
    return wiring;
  }

  FramePool pool() {
    return pool;
  }

  ArenaRegistry arenas() {
    return arenas;
  }

  ByteCounts byteCounts() {
    return byteCounts;
  }

  /** This rank's end of each cable to a peer. */
  List<Port> cablesTo(int peer) {
    return ports.named(wiring.devices(control.rank(), peer));
  }

  public void close() {
    arenas.close();
    pool.close();
    ports.close();
  }
}
