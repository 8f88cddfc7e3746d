package dev.weft.internal.kernel;

import dev.weft.internal.os.FloatMode;
import dev.weft.internal.os.HeapReserve;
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
final class KernelWarmer implements Runnable {
  private static final int FIRST_JDK_FOR_SPARSE_DRILLS = 25;

  private static final Object LOCK = new Object();
  private static final Set<KernelTier> REQUESTED = new HashSet<>();

  /** The promotion in progress comes first. */
  private static final Queue<KernelTier> UNFINISHED = new ArrayDeque<>();

  private final KernelTier tier;

  private KernelWarmer(KernelTier tier) {
    this.tier = tier;
  }

  static void request(KernelTier tier) {
    synchronized (LOCK) {
      if (REQUESTED.add(tier)) {
        UNFINISHED.add(tier);
        if (UNFINISHED.size() == 1) {
          startNext();
        }
      }
    }
  }

  /** Waits until the promotion is not being worked for, and returns false if time ran out. */
  static boolean await(KernelTier tier, long nanos) throws InterruptedException {
    long start = System.nanoTime();
    synchronized (LOCK) {
      for (long left = nanos; left > 0 && UNFINISHED.contains(tier); ) {
        TimeUnit.NANOSECONDS.timedWait(LOCK, left);
        left = nanos - (System.nanoTime() - start);
      }
      return !UNFINISHED.contains(tier);
    }
  }

  @Override
  public void run() {
    try {
      // In an inherited mode every call of a loop would change it, and the drill would time that.
      var unused = new FloatMode().enterDefault();
      warm(tier);
    } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
      // The Vector API is incubating, and a later JDK may change it.
      tier.postpone();
      // A later call asks again after a shortage, which a log could not be written in.
      if (!HeapReserve.isOutOfMemory(e)) {
        System.getLogger("dev.weft.kernel")
            .log(Level.WARNING, tier.dispatcher.reduction + " keeps its slower, scalar kernel", e);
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
      KernelWarmer warmer = new KernelWarmer(UNFINISHED.element());
      Thread thread = new Thread(null, warmer, "weft-kernel-warmer", 0, false);
      thread.setDaemon(true);
      try {
        thread.start();
        return;
      } catch (OutOfMemoryError noMoreThreads) {
        REQUESTED.remove(warmer.tier);
        UNFINISHED.remove().postpone();
      }
    }
  }

  private static void warm(KernelTier tier) {
    KernelDispatcher dispatcher = tier.dispatcher;
    Kernel vectors = VectorSupport.hasOptimizingCompiler() ? vectorsOf(dispatcher) : null;
    if (vectors == null) {
      tier.postpone();
      return;
    }
    WarmupLoop warmup = new WarmupLoop(dispatcher.reduction);
    boolean sparse = Runtime.version().feature() >= FIRST_JDK_FOR_SPARSE_DRILLS;
    if ((sparse && warmup.untilFast(vectors, tier.shapes, WarmupLoop.Pace.SPARSE))
        || warmup.untilFast(vectors, tier.shapes, WarmupLoop.Pace.DENSE)) {
      tier.grant(vectors);
    } else {
      // The compiler may only have been busy.
      synchronized (LOCK) {
        REQUESTED.remove(tier);
      }
      tier.postpone();
    }
  }

  /** Both promotions of a reduction get the same kernel, since they share loops. */
  private static @Nullable Kernel vectorsOf(KernelDispatcher dispatcher) {
    for (KernelTier tier : List.of(dispatcher.twoInputs, dispatcher.manyInputs)) {
      if (tier.isGranted()) {
        return tier.kernel();
      }
    }
    return Kernel.vectors(dispatcher.reduction);
  }
}
