package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Takes kernels through the JIT on a background thread, one reduction at a time, and hands them to
 * their {@link Reducer} once they are fast. The thread exists only while there is such work.
 */
final class Warmer implements Runnable {
  private static final long START_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(40);
  private static final int MOST_START_PAUSES = 10;

  private static final Object LOCK = new Object();
  private static final Set<Promotion> REQUESTED = new HashSet<>();
  private static final Set<Promotion> FINISHED = new HashSet<>();
  private static final Queue<Promotion> WAITING = new ArrayDeque<>();
  private static boolean commonestRequested;
  private static boolean commonestWaiting;
  private static boolean running;

  private Warmer() {}

  /** Asks for the F32 sum, leaving even the loading of its classes to the background. */
  static void requestCommonest() {
    synchronized (LOCK) {
      if (!commonestRequested) {
        commonestRequested = true;
        commonestWaiting = true;
        start();
      }
    }
  }

  static void request(Promotion promotion) {
    synchronized (LOCK) {
      if (REQUESTED.add(promotion)) {
        WAITING.add(promotion);
        start();
      }
    }
  }

  /** Waits until the promotion is granted, or known to be out of reach. */
  static void await(Promotion promotion) throws InterruptedException {
    synchronized (LOCK) {
      request(promotion);
      while (!FINISHED.contains(promotion)) {
        LOCK.wait();
      }
    }
  }

  private static void start() {
    if (!running) {
      Thread thread = new Thread(null, new Warmer(), "weft-kernel-warmer", 0, false);
      thread.setDaemon(true);
      thread.start();
      running = true;
    }
  }

  @Override
  public void run() {
    for (Promotion promotion = next(); promotion != null; promotion = next()) {
      try {
        warm(promotion);
      } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
        // The Vector API is incubating, and a later JDK may change it.
        System.getLogger("dev.weft.kernel")
            .log(
                Level.WARNING, promotion.reducer.reduction + " keeps its slower, scalar kernel", e);
      } finally {
        synchronized (LOCK) {
          FINISHED.add(promotion);
          LOCK.notifyAll();
        }
      }
    }
  }

  private static @Nullable Promotion next() {
    if (takeCommonest()) {
      Reducer sum = Reducer.of(DType.F32, ReduceOp.SUM);
      new Drill(sum.reduction).rehearse(sum.plain());
      letTheJobStart();
      request(sum.twoInputs);
    }
    synchronized (LOCK) {
      Promotion promotion = WAITING.poll();
      running = promotion != null;
      if (!running && commonestWaiting) {
        start();
      }
      return promotion;
    }
  }

  /**
   * Vector loops keep the compiler busy for about a second. Leave it, and the cores, to the job's
   * first call: until that has had time to end, or for a short while if none comes.
   */
  private static void letTheJobStart() {
    for (int pause = 0; pause < MOST_START_PAUSES && !hasWork(); pause++) {
      LockSupport.parkNanos(START_PAUSE_NANOS);
    }
    LockSupport.parkNanos(2 * START_PAUSE_NANOS);
  }

  private static boolean hasWork() {
    synchronized (LOCK) {
      return !WAITING.isEmpty();
    }
  }

  private static boolean takeCommonest() {
    synchronized (LOCK) {
      boolean waiting = commonestWaiting;
      commonestWaiting = false;
      return waiting;
    }
  }

  private static void warm(Promotion promotion) {
    Reducer reducer = promotion.reducer;
    Drill drill = new Drill(reducer.reduction);
    drill.rehearse(reducer.plain());
    int step = Kernels.vectorBits() / Byte.SIZE;
    if (step == 0 || !Support.hasOptimizingCompiler()) {
      return;
    }
    if (drill.untilFast(reducer.vector(), step, promotion.manyInputs)) {
      promotion.grant(reducer.vector(), step);
    } else {
      // The compiler may only have been busy.
      synchronized (LOCK) {
        REQUESTED.remove(promotion);
      }
      promotion.postpone();
    }
  }
}
