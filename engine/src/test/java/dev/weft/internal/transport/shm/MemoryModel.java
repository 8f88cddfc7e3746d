package dev.weft.internal.transport.shm;

import dev.weft.internal.os.Pages;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * Memory for two threads that promises no more than the Java memory model does, on any processor. A
 * load of a control word may return any value that the thread does not know to be overwritten, and
 * two accesses to the same data, one of them a write, must be ordered by release and acquire.
 */
final class MemoryModel {
  /** An ordering that the ring asks for, which a run may deny it. */
  enum Ordering {
    PUBLISH_RELEASE,
    PUBLISH_ACQUIRE,
    CONSUME_RELEASE,
    CONSUME_ACQUIRE,
    WRITER_END_RELEASE,
    WRITER_END_ACQUIRE,
    READER_END_RELEASE,
    READER_END_ACQUIRE,
    FENCE_AFTER_SEVERING,
    FENCE_BEFORE_VERIFYING,
    NONE
  }

  /** A store, and how much of its thread's past an acquiring reader of it gets to know. */
  private record Store(long value, End thread, int time, int released) {}

  private final SplittableRandom random;
  private final Ordering denied;
  private final Map<Long, List<Store>> history = new HashMap<>();
  final End writer;
  final End reader;

  MemoryModel(long seed, Ordering denied, MemorySegment memory) {
    this.random = new SplittableRandom(seed);
    this.denied = denied;
    this.writer = new End(memory);
    this.reader = new End(memory);
  }

  /** One thread's way to the ring. */
  final class End extends ShmRingBuffer {
    /** For each eight bytes of data, when this thread last read and wrote them. */
    private final Map<Long, Integer> readAt = new HashMap<>();

    private final Map<Long, Integer> writtenAt = new HashMap<>();
    private final Map<Long, Integer> newestSeen = new HashMap<>();
    private int time;

    /** The other thread's accesses up to this time happen before this thread's next one. */
    private int known;

    private int knownAfterFence;
    private int fencedAt;

    End(MemorySegment memory) {
      super(memory.address(), memory.byteSize() - PAYLOAD);
    }

    @Override
    long load(long offset) {
      access(offset, 8, false);
      return super.load(offset);
    }

    @Override
    void store(long offset, long value) {
      access(offset, 8, true);
      super.store(offset, value);
    }

    @Override
    void copyIn(MemorySegment source, long sourceOffset, long offset, long bytes) {
      access(offset, bytes, true);
      super.copyIn(source, sourceOffset, offset, bytes);
    }

    @Override
    void copyOut(long offset, MemorySegment target, long targetOffset, long bytes) {
      access(offset, bytes, false);
      super.copyOut(offset, target, targetOffset, bytes);
    }

    @Override
    long loadAcquire(long offset) {
      return loadWord(offset, denied != ordering(offset, false));
    }

    @Override
    long loadAfterReads(long offset) {
      if (denied != Ordering.FENCE_BEFORE_VERIFYING) {
        known = Math.max(known, knownAfterFence);
      }
      return loadAcquire(offset);
    }

    @Override
    void storeRelease(long offset, long value) {
      storeWord(offset, value, denied != ordering(offset, true));
    }

    @Override
    void storeBeforeWrites(long offset, long value) {
      storeRelease(offset, value);
      if (denied != Ordering.FENCE_AFTER_SEVERING) {
        fencedAt = time;
      }
    }

    /** Notes an access to data, and fails if it races with one of the other thread. */
    void access(long offset, long bytes, boolean write) {
      time++;
      End other = this == writer ? reader : writer;
      for (long word = offset & -8; word < Pages.roundUp(offset + bytes, 8); word += 8) {
        if (other.writtenAt.getOrDefault(word, 0) > known
            || (write && other.readAt.getOrDefault(word, 0) > known)) {
          throw new AssertionError("data race at " + word);
        }
        (write ? writtenAt : readAt).put(word, time);
      }
    }

    /** Stores a word on which the threads may race. */
    void storeWord(long offset, long value, boolean release) {
      time++;
      List<Store> stores = stores(offset);
      stores.add(new Store(value, this, time, release ? time : fencedAt));
      newestSeen.put(offset, stores.size() - 1);
    }

    long loadWord(long offset, boolean acquire) {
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
        known = acquire ? Math.max(known, store.released()) : known;
      }
      return store.value();
    }

    private List<Store> stores(long offset) {
      return history.computeIfAbsent(
          offset, unused -> new ArrayList<>(List.of(new Store(0, this, 0, 0))));
    }

    private static Ordering ordering(long offset, boolean store) {
      if (offset == CONSUMED) {
        return store ? Ordering.CONSUME_RELEASE : Ordering.CONSUME_ACQUIRE;
      } else if (offset == WRITER_STATE) {
        return store ? Ordering.WRITER_END_RELEASE : Ordering.WRITER_END_ACQUIRE;
      } else if (offset == READER_STATE) {
        return store ? Ordering.READER_END_RELEASE : Ordering.READER_END_ACQUIRE;
      }
      return store ? Ordering.PUBLISH_RELEASE : Ordering.PUBLISH_ACQUIRE;
    }
  }
}
