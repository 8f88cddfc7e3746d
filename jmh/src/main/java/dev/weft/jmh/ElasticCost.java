package dev.weft.jmh;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.train.Elastic;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/**
 * Times what an elastic job costs. Run it under {@code weft run -np N --max-restarts 9}, with a
 * measurement and the state's size in KiB as arguments.
 *
 * <ul>
 *   <li>{@code step}: an undisturbed step, beside a plain loop with and without a copy and a call.
 *   <li>{@code replace}: the time from a death to the survivors' next call, and the time in which
 *       the replacement gets the state, beside a broadcast of it in the same group.
 * </ul>
 */
public final class ElasticCost {
  private static final int STEP_ROUNDS = 15;
  private static final int DEATHS = 5;
  private static final long POLL_NANOS = 10_000_000;

  /** The columns of the results, which are part of the state so that they outlast a rank. */
  private enum Time {
    DEATH,
    RECOVERY,
    SERVED,
    SET_UP,
    BROADCAST,
    FRESH_BROADCAST
  }

  private final Elastic job;
  private final long joinedAt = System.nanoTime();
  private final MemorySegment state;
  private final long[] times = new long[DEATHS * Time.values().length];

  private ElasticCost(Elastic job, long bytes) {
    this.job = job;
    state = job.state("state", bytes);
  }

  /** Prints medians. */
  public static void main(String[] args) {
    try (Elastic job = Elastic.join()) {
      ElasticCost cost = new ElasticCost(job, Long.parseLong(args[1]) << 10);
      switch (args[0]) {
        case "step" -> cost.timeSteps();
        case "replace" -> cost.timeReplacements();
        default -> throw new IllegalArgumentException("choose step or replace, not " + args[0]);
      }
    }
  }

  private void timeSteps() {
    int steps = Math.clamp((1L << 30) / (state.byteSize() + 1), 4, 20_000);
    long[][] nanos = new long[3][STEP_ROUNDS];
    long[] small = new long[8];
    try (Arena arena = job.group().newArena()) {
      MemorySegment copy = arena.allocate(state.byteSize(), 64);
      for (int round = 0; round < STEP_ROUNDS; round++) {
        Group world = job.group();
        long start = System.nanoTime();
        for (int step = 0; step < steps; step++) {
          work(world, copy);
        }
        long middle = System.nanoTime();
        for (int step = 0; step < steps; step++) {
          work(world, copy);
          world.allReduce(small, ReduceOp.MAX);
          copy.copyFrom(state);
        }
        nanos[0][round] = (middle - start) / steps;
        nanos[1][round] = (System.nanoTime() - middle) / steps;
        long first = job.step();
        long[] span = new long[2];
        job.run(
            first + steps + 1,
            (group, step) -> {
              if (step == first || step == first + steps) {
                span[step == first ? 0 : 1] = System.nanoTime();
              }
              work(group, state);
            });
        nanos[2][round] = (span[1] - span[0]) / steps;
      }
    }
    if (job.group().rank() == 0) {
      System.out.printf(
          "%d KiB: plain %.2f us, with a copy and a call %.2f us, elastic %.2f us%n",
          state.byteSize() >> 10,
          median(nanos[0]) / 1e3,
          median(nanos[1]) / 1e3,
          median(nanos[2]) / 1e3);
    }
  }

  private static void work(Group group, MemorySegment memory) {
    memory.set(JAVA_LONG, 0, group.allReduce(1L, ReduceOp.SUM));
  }

  /** Each death takes three steps: one sets its time, one has it, and one has the replacement. */
  private void timeReplacements() {
    int size = job.group().size();
    job.state("times", MemorySegment.ofArray(times), DType.I64, times.length);
    // A death must come after the commit of the step that sets its time.
    long noticeNanos = 500_000_000 + state.byteSize();
    long runAt = System.nanoTime();
    boolean[] isNew = {true};
    job.run(
        3L * DEATHS,
        (group, step) -> {
          long now = System.nanoTime();
          int death = (int) (step / 3);
          if (step % 3 == 0) {
            put(death, Time.DEATH, group.allReduce(now, ReduceOp.MAX) + noticeNanos);
          } else if (step % 3 == 1) {
            dieOrRecover(group, death, size);
          } else {
            long done = group.allReduce(now, ReduceOp.MAX);
            put(death, Time.SERVED, group.allReduce(isNew[0] ? done - runAt : 0, ReduceOp.MAX));
            put(death, Time.SET_UP, group.allReduce(isNew[0] ? runAt - joinedAt : 0, ReduceOp.MAX));
            timeBroadcasts(group, death);
          }
          isNew[0] = false;
        });
    if (job.group().rank() == 0) {
      System.out.printf(
          "%d KiB: survivors go on after %.0f ms; the newcomer allocates for %.0f ms, and is served"
              + " in %.0f ms; a broadcast takes %.0f ms, or %.0f ms into new memory%n",
          state.byteSize() >> 10,
          millis(Time.RECOVERY),
          millis(Time.SET_UP),
          millis(Time.SERVED),
          millis(Time.BROADCAST),
          millis(Time.FRESH_BROADCAST));
    }
  }

  /** The clock of {@code nanoTime} is the same for all processes of a Linux host. */
  private void dieOrRecover(Group group, int death, int size) {
    long deathAt = times[index(death, Time.DEATH)];
    if (group.rank() == size - 1) {
      long late = System.nanoTime() - deathAt;
      if (late > 0) {
        throw new IllegalStateException("a step takes too long to time a death");
      }
      LockSupport.parkNanos(-late);
      Runtime.getRuntime().halt(1);
    }
    group.barrier();
    put(death, Time.RECOVERY, group.allReduce(System.nanoTime() - deathAt, ReduceOp.MAX));
    while (group.allReduce(group.newcomers(), ReduceOp.SUM) == 0) {
      LockSupport.parkNanos(POLL_NANOS);
    }
  }

  /** The new memory is the last rank's, as a newcomer's would be. */
  private void timeBroadcasts(Group group, int death) {
    try (Arena arena = group.newArena()) {
      group.barrier();
      long start = System.nanoTime();
      boolean isLast = group.rank() == group.size() - 1;
      MemorySegment data = isLast ? arena.allocate(state.byteSize(), 64) : state;
      group.broadcast(data, 0);
      long middle = group.allReduce(System.nanoTime(), ReduceOp.MAX);
      group.broadcast(data, 0);
      put(death, Time.BROADCAST, group.allReduce(System.nanoTime() - middle, ReduceOp.MAX));
      put(death, Time.FRESH_BROADCAST, group.allReduce(middle - start, ReduceOp.MAX));
    }
  }

  private void put(int death, Time time, long nanos) {
    times[index(death, time)] = nanos;
  }

  private static int index(int death, Time time) {
    return time.ordinal() * DEATHS + death;
  }

  private double millis(Time time) {
    return median(Arrays.copyOfRange(times, index(0, time), index(DEATHS, time))) / 1e6;
  }

  private static long median(long[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
