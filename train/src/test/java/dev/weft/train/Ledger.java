package dev.weft.train;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * State whose contents prove that each step has counted once. Every step checks all of it against a
 * closed formula, and then changes it in several writes with a collective between them.
 */
final class Ledger {
  /** It is kept and thrown again, since a retry could hide it. */
  static final class Broken extends AssertionError {
    private static final long serialVersionUID = 1L;

    Broken(String message) {
      super(message);
    }
  }

  private final MemorySegment counters;
  private final MemorySegment history;
  private final ShardedState shards;
  volatile Broken broken;

  /** With no sharded elements, the job has no sharded state. */
  Ledger(Elastic job, long counterCount, long shardedElements) {
    counters = job.state("counters", DType.I64, counterCount);
    history = job.state("history", MemorySegment.ofArray(new long[1]));
    shards = shardedElements == 0 ? null : job.shardedState("shards", DType.I64, shardedElements);
  }

  void step(Group group, long step) {
    step(group, step, () -> {});
  }

  void step(Group group, long step, Runnable betweenWrites) {
    check(step);
    long count = counters.byteSize() / Long.BYTES;
    for (long i = 0; i < count / 2; i++) {
      add(counters, i, i + step + 1);
    }
    // It differs in each try, so ranks that kept different tries would end with different bits.
    long noise = group.allReduce(System.nanoTime(), ReduceOp.BXOR);
    history.set(JAVA_LONG, 0, history() * 31 + noise);
    betweenWrites.run();
    for (long i = count / 2; i < count; i++) {
      add(counters, i, i + step + 1);
    }
    if (shards != null) {
      MemorySegment local = shards.local();
      long first = shards.ranges()[0];
      for (long i = 0; i < local.byteSize() / Long.BYTES; i++) {
        add(local, i, first + i + step + 1);
      }
    }
  }

  long history() {
    return history.get(JAVA_LONG, 0);
  }

  void check(long steps) {
    check("counter", counters, 0, steps);
    if (shards != null) {
      check("sharded element", shards.local(), shards.ranges()[0], steps);
    }
    if (broken != null) {
      throw broken;
    }
  }

  private void check(String what, MemorySegment memory, long first, long steps) {
    for (long i = 0; i < memory.byteSize() / Long.BYTES && broken == null; i++) {
      long expected = (first + i) * steps + steps * (steps + 1) / 2;
      long found = memory.getAtIndex(JAVA_LONG, i);
      if (found != expected) {
        broken =
            new Broken(
                "after %s steps, %s %s is %s and not %s"
                    .formatted(steps, what, first + i, found, expected));
      }
    }
  }

  private static void add(MemorySegment memory, long index, long amount) {
    memory.setAtIndex(JAVA_LONG, index, memory.getAtIndex(JAVA_LONG, index) + amount);
  }
}
