package dev.weft.internal.group;

import dev.weft.internal.os.HeapReserve;
import java.util.ArrayList;
import java.util.List;

/**
 * Steps that all run, last added first, whatever one of them throws. They are added while there is
 * memory. A step that runs out of it is repeated, and in the end skipped.
 */
final class Cleanup {
  private final List<Runnable> steps = new ArrayList<>();

  void add(Runnable step) {
    steps.add(step);
  }

  /** Throws what the first step to fail threw. */
  void run() {
    HeapReserve.makeRoom();
    runFrom(steps.size() - 1);
  }

  private void runFrom(int index) {
    if (index < 0) {
      return;
    }
    try {
      HeapReserve.insist(steps.get(index));
    } catch (RuntimeException | Error first) {
      try {
        runFrom(index - 1);
      } catch (RuntimeException | Error later) {
        first.addSuppressed(later);
      }
      throw first;
    }
    runFrom(index - 1);
  }
}
