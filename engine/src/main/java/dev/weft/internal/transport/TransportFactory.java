package dev.weft.internal.transport;

import dev.weft.internal.control.ControlChannel;

/**
 * Makes one kind of transport. A transport starts in three steps:
 *
 * <ol>
 *   <li>{@link #prepare} concerns this member alone;
 *   <li>{@link Setup#agree} is the only step that involves the whole job;
 *   <li>{@link Transport#addPeer} is called once for each other member.
 * </ol>
 */
@FunctionalInterface
public interface TransportFactory {
  /**
   * Takes what this member needs, and {@linkplain ControlChannel#publish publishes} what its peers
   * must know about it. It waits for nobody. The caller goes on to {@link Setup#agree} at once.
   */
  Setup prepare(ControlChannel control);

  /** A transport that this member has prepared. */
  @FunctionalInterface
  interface Setup {
    /**
     * Settles what must be the same on all the members that start the job, and returns a transport
     * with no peers yet. All those members call it, and it may wait for them. If it throws, it has
     * freed what was prepared.
     */
    Transport agree();
  }
}
