package dev.weft.train;

import java.lang.foreign.MemorySegment;

/**
 * An array in an {@link Elastic} job's state of which each member holds a part. Each commit copies
 * a member's part to another host, and the array is divided anew whenever the members change.
 */
public final class ShardedState {
  private final ShardStore store;

  ShardedState(ShardStore store) {
    this.store = store;
  }

  /**
   * Gives this member's part. Ask for it in each step, since a change of members may free it.
   *
   * @return the elements of the {@link #ranges}, back to back
   * @throws IllegalStateException before the first {@link Elastic#run}
   */
  public MemorySegment local() {
    return store.live().memory;
  }

  /**
   * Says which elements this member holds.
   *
   * @return the first index of each range and the index after its last, in ascending order
   * @throws IllegalStateException before the first {@link Elastic#run}
   */
  public long[] ranges() {
    return store.live().ranges.clone();
  }

  @Override
  public String toString() {
    return "sharded state '" + store.name + "'";
  }
}
