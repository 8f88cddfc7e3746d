package dev.weft.internal.transport.shm;

import dev.weft.internal.os.Pages;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * Memory for two threads that promises no more than the Java memory model does, on any processor. A
 * load of a control word may return any value that the thread does not know to be overwritten, and
 * two accesses to the same data, one of them a write, must be ordered by fences.
 *
 * <p>{@link ModelClassLoader} makes the ring call the static methods in place of the real ones.
 */
final class MemoryModel {
  /** The simulated thread that is taking a step. */
  private static Actor running;

  /** A store, and how much of its thread's past an acquiring reader of it gets to know. */
  private record Store(long value, Actor thread, int time, int released) {}

  private final SplittableRandom random;
  private final Map<Long, List<Store>> history = new HashMap<>();
  final Actor writer = new Actor();
  final Actor reader = new Actor();

  MemoryModel(long seed) {
    this.random = new SplittableRandom(seed);
  }

  static long getLong(ByteBuffer words, int offset) {
    if (isControlWord(offset)) {
      return running.loadWord(offset);
    }
    running.access(offset, 8, false);
    return words.getLong(offset);
  }

  static ByteBuffer putLong(ByteBuffer words, int offset, long value) {
    if (isControlWord(offset)) {
      running.storeWord(offset, value);
    } else {
      running.access(offset, 8, true);
    }
    return words.putLong(offset, value);
  }

  /** The ring is the side that is not on the heap. */
  static void copy(
      MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
    running.access(to.isNative() ? toOffset : fromOffset, bytes, to.isNative());
    MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
  }

  static void acquireFence() {
    running.known = running.knownAfterFence;
  }

  static void releaseFence() {
    running.fencedAt = running.time;
  }

  static void fullFence() {
    acquireFence();
    releaseFence();
  }

  /** The counter, the two states and the first word of each slot all start a cache line. */
  private static boolean isControlWord(int offset) {
    return offset % 64 == 0;
  }

  /** One simulated thread. */
  final class Actor {
    /** For each eight bytes of data, when this thread last read and wrote them. */
    private final Map<Long, Integer> readAt = new HashMap<>();

    private final Map<Long, Integer> writtenAt = new HashMap<>();
    private final Map<Long, Integer> newestSeen = new HashMap<>();
    private int time;

    /** The other thread's accesses up to this time happen before this thread's next one. */
    private int known;

    private int knownAfterFence;
    private int fencedAt;

    /** Makes the ring's next accesses this thread's. */
    void resume() {
      running = this;
    }

    /** Notes an access to data, and fails if it races with one of the other thread. */
    void access(long offset, long bytes, boolean write) {
      time++;
      Actor other = this == writer ? reader : writer;
      for (long word = offset & -8; word < Pages.roundUp(offset + bytes, 8); word += 8) {
        if (other.writtenAt.getOrDefault(word, 0) > known
            || (write && other.readAt.getOrDefault(word, 0) > known)) {
          throw new AssertionError("data race at " + word);
        }
        (write ? writtenAt : readAt).put(word, time);
      }
    }

    /** Stores a word on which the threads may race. */
    void storeWord(long offset, long value) {
      time++;
      List<Store> stores = stores(offset);
      stores.add(new Store(value, this, time, fencedAt));
      newestSeen.put(offset, stores.size() - 1);
    }

    long loadWord(long offset) {
      List<Store> stores = stores(offset);
      int oldest = newestSeen.getOrDefault(offset, 0);
      while (oldest + 1 < stores.size() && stores.get(oldest + 1).time() <= known) {
        oldest++;
      }
      int chosen = random.nextInt(oldest, stores.size());
      newestSeen.put(offset, chosen);
      Store store = stores.get(chosen);
      if (store.thread() != this) {
        knownAfterFence = Math.max(knownAfterFence, store.released());
      }
      return store.value();
    }

    private List<Store> stores(long offset) {
      return history.computeIfAbsent(
          offset, unused -> new ArrayList<>(List.of(new Store(0, this, 0, 0))));
    }
  }
}
