package dev.weft.internal.failure;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.internal.failure.RankReport.Thrown;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A rank as the manual would write it: it works, shrinks, and works again, until it has finished
 * its work in a shrunk group. It notes what happens without allocating, as its heap may be full.
 */
class RankProgram {
  private static final int STEPS_PER_VOTE = 4;
  private static final int MOST_GROUPS = 5;
  private static final int MOST_ERRORS = 3 * MOST_GROUPS;

  /** Where an error came from, if not from a step of the workload. */
  enum Place {
    OWN_CODE,
    VOTE,
    SHRINK,
    CLOSE
  }

  private final long seed;
  private final MemorySegment input;
  private final MemorySegment output;
  private final Group[] groups = new Group[MOST_GROUPS];
  private final Throwable[] errors = new Throwable[MOST_ERRORS];
  private final Enum<?>[] places = new Enum<?>[MOST_ERRORS];
  private int shrinks;
  private int errorCount;
  private long firstErrorTime;
  private Enum<?> place = Place.OWN_CODE;
  private boolean finished;

  RankProgram(Group world, long seed, Arena arena) {
    this(world, seed, Workload.buffer(arena), Workload.buffer(arena));
  }

  RankProgram(Group world, long seed, MemorySegment input, MemorySegment output) {
    groups[0] = world;
    this.seed = seed;
    this.input = input;
    this.output = output;
  }

  /** Steps count from 0 in each group. */
  void beforeStep(int step) {}

  /** The work in a group goes on while any of its ranks says so. */
  boolean wantsMoreSteps() {
    return false;
  }

  void afterError() {}

  /** Returns false if this rank leaves instead. */
  boolean beforeShrink() {
    return true;
  }

  void beforeClose() {}

  final boolean hasShrunk() {
    return shrinks > 0;
  }

  /** Ends with every group closed. */
  final void run() {
    try {
      while (!finished) {
        finished = work() && hasShrunk();
        if (!finished && !shrink()) {
          break;
        }
      }
    } catch (RuntimeException | Error e) {
      note(e);
    }
    beforeClose();
    close(groups[shrinks]);
  }

  private boolean work() {
    Group group = groups[shrinks];
    place = Place.OWN_CODE;
    Workload workload = new Workload(group, seed + shrinks, input, output).withSplits();
    try {
      for (int step = 0; step == 0 || step % STEPS_PER_VOTE != 0 || goesOn(group); step++) {
        place = Place.OWN_CODE;
        beforeStep(step);
        try {
          workload.step();
        } finally {
          place = workload.call();
        }
      }
      return true;
    } catch (WeftException e) {
      note(e);
      return false;
    }
  }

  private boolean goesOn(Group group) {
    place = Place.VOTE;
    return group.allReduce(wantsMoreSteps() ? 1L : 0L, ReduceOp.MAX) == 1;
  }

  private boolean shrink() {
    place = Place.OWN_CODE;
    if (shrinks + 1 == MOST_GROUPS || !beforeShrink()) {
      return false;
    }
    place = Place.SHRINK;
    groups[shrinks + 1] = groups[shrinks].shrink();
    close(groups[shrinks++]);
    return true;
  }

  private void close(Group group) {
    place = Place.CLOSE;
    try {
      group.close();
    } catch (RuntimeException | Error e) {
      note(e);
    }
  }

  private void note(Throwable error) {
    if (errorCount == 0) {
      firstErrorTime = System.nanoTime();
    }
    places[errorCount] = place;
    errors[errorCount++] = error;
    afterError();
  }

  final RankReport report() {
    List<Thrown> thrown = new ArrayList<>();
    for (int i = 0; i < errorCount; i++) {
      thrown.add(Thrown.of(places[i].name(), errors[i]));
    }
    List<List<Integer>> successors =
        Arrays.stream(groups, 1, shrinks + 1).map(Group::worldRanks).toList();
    return new RankReport(groups[0].rank(), thrown, firstErrorTime, successors, finished);
  }
}
