package dev.weft.internal.transport;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * One value for each known member, by world rank. It grows as members are added. Reading takes no
 * lock and allocates nothing, because forming a group may look at every pair of its members.
 */
public final class PeerTable<T> {
  private volatile AtomicReferenceArray<@Nullable T> values = new AtomicReferenceArray<>(0);

  public synchronized void put(int rank, T value) {
    AtomicReferenceArray<@Nullable T> old = values;
    if (rank >= old.length()) {
      AtomicReferenceArray<@Nullable T> larger = new AtomicReferenceArray<>(2 * rank + 1);
      for (int i = 0; i < old.length(); i++) {
        larger.set(i, old.get(i));
      }
      values = larger;
    }
    values.set(rank, value);
  }

  /** The member's value, or null if it has not been added. */
  public @Nullable T get(int rank) {
    AtomicReferenceArray<@Nullable T> current = values;
    return rank < current.length() ? current.get(rank) : null;
  }
}
