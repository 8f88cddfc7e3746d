package dev.weft.kernel;

import dev.weft.os.FloatMode;
import dev.weft.os.HeapReserve;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes vector loops through the JIT on a background thread, one promotion at a time, and grants
 * each once they are fast. Each has a thread of its own, which ends with it.
 */
final class Warmer implements Runnable {
  private static final int FIRST_JDK_FOR_SPARSE_DRILLS = 25;

  private static final Object LOCK = new Object();
  private static final Set<Promotion> REQUESTED = new HashSet<>();

  /** The promotion in progress comes first. */
  private static final Queue<Promotion> UNFINISHED = new ArrayDeque<>();

  private final Promotion promotion;

  private Warmer(Promotion promotion) {
    this.promotion = promotion;
  }

  static void request(Promotion promotion) {
    synchronized (LOCK) {
      if (REQUESTED.add(promotion)) {
        UNFINISHED.add(promotion);
        if (UNFINISHED.size() == 1) {
          startNext();
        }
      }
    }
  }

  /** Waits until the promotion is not being worked for, and returns false if time ran out. */
  static boolean await(Promotion promotion, long nanos) throws InterruptedException {
    long start = System.nanoTime();
    synchronized (LOCK) {
      for (long left = nanos; left > 0 && UNFINISHED.contains(promotion); ) {
        TimeUnit.NANOSECONDS.timedWait(LOCK, left);
        left = nanos - (System.nanoTime() - start);
      }
      return !UNFINISHED.contains(promotion);
    }
  }

  @Override
  public void run() {
    try {
      // In an inherited mode every call of a loop would change it, and the drill would time that.
      var unused = new FloatMode().enterDefault();
      warm(promotion);
    } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
      // The Vector API is incubating, and a later JDK may change it.
      promotion.postpone();
      // A later call asks again after a shortage, which a log could not be written in.
      if (!HeapReserve.isOutOfMemory(e)) {
        System.getLogger("dev.weft.kernel")
            .log(
                Level.WARNING, promotion.reducer.reduction + " keeps its slower, scalar kernel", e);
      }
    } finally {
      synchronized (LOCK) {
        UNFINISHED.remove();
        startNext();
        LOCK.notifyAll();
      }
    }
  }

  private static void startNext() {
    while (!UNFINISHED.isEmpty()) {
      Warmer warmer = new Warmer(UNFINISHED.element());
      Thread thread = new Thread(null, warmer, "weft-kernel-warmer", 0, false);
      thread.setDaemon(true);
      try {
        thread.start();
        return;
      } catch (OutOfMemoryError noMoreThreads) {
        REQUESTED.remove(warmer.promotion);
        UNFINISHED.remove().postpone();
      }
    }
  }

  private static void warm(Promotion promotion) {
    Reducer reducer = promotion.reducer;
    Kernel vectors = Support.hasOptimizingCompiler() ? vectorsOf(reducer) : null;
    if (vectors == null) {
      promotion.postpone();
      return;
    }
    Drill drill = new Drill(reducer.reduction);
    boolean sparse = Runtime.version().feature() >= FIRST_JDK_FOR_SPARSE_DRILLS;
    if ((sparse && drill.untilFast(vectors, promotion.shapes, Drill.Pace.SPARSE))
        || drill.untilFast(vectors, promotion.shapes, Drill.Pace.DENSE)) {
      promotion.grant(vectors);
    } else {
      // The compiler may only have been busy.
      synchronized (LOCK) {
        REQUESTED.remove(promotion);
      }
      promotion.postpone();
    }
  }

  /** Both promotions of a reduction get the same kernel, since they share loops. */
  private static @Nullable Kernel vectorsOf(Reducer reducer) {
    for (Promotion promotion : List.of(reducer.twoInputs, reducer.manyInputs)) {
      if (promotion.isGranted()) {
        return promotion.kernel();
      }
    }
    return Kernel.vectors(reducer.reduction);
  }
}
