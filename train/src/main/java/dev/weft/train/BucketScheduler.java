package dev.weft.train;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reduces buckets as they fill, in an order that is the same on every rank: the one in which they
 * filled in the last step. It has a thread of its own, because the engine's asynchronous calls make
 * garbage for each bucket, and because compression has work to do between calls.
 */
final class BucketScheduler {
  private static final int NEVER = Integer.MAX_VALUE;

  private final Group group;
  private final List<Bucket> buckets;
  private final IntConsumer begin;
  private final IntConsumer reduce;
  private final int[] bucketOf;
  private final int[] order;

  /**
   * For each bucket, its parameters that are not ready, and as which bucket of the step it filled.
   */
  private final int[] missing;

  private final int[] filledAt;
  private int filled;

  /** The buckets at the front of the order that may go, have been started, and are finished. */
  private int released;

  private int started;
  private int finished;
  private boolean takenOver;
  private boolean stopped;
  private boolean workerEnded;
  private volatile @Nullable Throwable failure;

  BucketScheduler(Group group, List<Bucket> buckets, IntConsumer begin, IntConsumer reduce) {
    this.group = group.labelled("GradientBuckets.finish");
    this.buckets = buckets;
    this.begin = begin;
    this.reduce = reduce;
    bucketOf = new int[buckets.getFirst().endParameter];
    for (int b = 0; b < buckets.size(); b++) {
      Arrays.fill(bucketOf, buckets.get(b).firstParameter, buckets.get(b).endParameter, b);
    }
    order = IntStream.range(0, buckets.size()).toArray();
    missing = new int[order.length];
    filledAt = new int[order.length];
    reset();
  }

  void start() {
    Thread.ofPlatform().daemon().name("weft-gradients").start(this::work);
  }

  synchronized void ready(int parameter) {
    int bucket = bucketOf[parameter];
    if (--missing[bucket] == 0) {
      filledAt[bucket] = ++filled;
      release(false);
    }
  }

  /** Lets every bucket go, full or not, and waits for a parameter's. */
  void await(int parameter) {
    int place = 0;
    while (order[place] != bucketOf[parameter]) {
      place++;
    }
    release(true);
    awaitFinished(place + 1);
    throwIfFailed();
  }

  /**
   * Reduces the remaining buckets on the caller's thread, which saves two hand-overs. Then it notes
   * when each bucket filled, at the start of the summary.
   */
  void drain(int[] summary) {
    synchronized (this) {
      takenOver = true;
      release(true);
    }
    takeOver();
    throwIfFailed();
    try {
      for (int place = finished; place < order.length; place++) {
        reduce.accept(order[place]);
      }
    } catch (RuntimeException | Error e) {
      fail(e);
      throw e;
    }
    for (int b = 0; b < order.length; b++) {
      // A rank that had nothing to do has no say in the order.
      summary[b] = filled == 0 ? 0 : filledAt[b];
    }
  }

  /** Gives every rank the greatest of each value in the summary, and orders the buckets by it. */
  void startNextStep(int[] summary) {
    try {
      group.allReduce(summary, ReduceOp.MAX);
    } catch (RuntimeException | Error e) {
      fail(e);
      throw e;
    }
    sortOrderBy(summary);
    reset();
  }

  void throwIfFailed() {
    Throwable thrown = failure;
    if (thrown instanceof RuntimeException e) {
      throw e;
    } else if (thrown instanceof Error e) {
      throw e;
    }
  }

  /** Starts no more buckets. The one under way ends promptly once its groups are closed. */
  synchronized void stop() {
    stopped = true;
    notifyAll();
  }

  /** Starts no more buckets in this step, and waits for the one under way. */
  synchronized void takeOver() {
    takenOver = true;
    awaitFinished(started);
  }

  /** Lets the next buckets of the order go: those that are full, or all. */
  private synchronized void release(boolean all) {
    throwIfFailed();
    try {
      for (; released < order.length && (all || missing[order[released]] == 0); released++) {
        begin.accept(order[released]);
      }
    } catch (RuntimeException | Error e) {
      fail(e);
      throw e;
    } finally {
      if (canStartNext()) {
        notifyAll();
      }
    }
  }

  /** An interrupt aborts the group, as in a call of the engine, which ends the wait. */
  private synchronized void awaitFinished(int count) {
    boolean interrupted = false;
    while (finished < count && !workerEnded) {
      try {
        wait();
      } catch (InterruptedException e) {
        interrupted = true;
        group.abort();
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void work() {
    try {
      for (int bucket = next(); bucket >= 0; bucket = next()) {
        reduce.accept(bucket);
        synchronized (this) {
          finished++;
          notifyAll();
        }
      }
      failure = new IllegalStateException("the gradient buckets are closed");
    } catch (InterruptedException e) {
      fail(new IllegalStateException("the thread weft-gradients was interrupted", e));
    } catch (RuntimeException | Error e) {
      fail(e);
    } finally {
      synchronized (this) {
        workerEnded = true;
        notifyAll();
      }
    }
  }

  private synchronized int next() throws InterruptedException {
    while (!stopped && !canStartNext()) {
      wait();
    }
    return stopped ? -1 : order[started++];
  }

  private boolean canStartNext() {
    return !takenOver && started < released;
  }

  private synchronized void fail(Throwable cause) {
    if (failure == null) {
      // What follows the abort below is only its echo.
      failure = cause;
    }
    // The peers know of the engine's failures, but would wait for this rank after any other.
    if (!(cause instanceof WeftException)) {
      group.abort();
    }
  }

  /** An insertion sort: it allocates nothing, and the order rarely changes. */
  private void sortOrderBy(int[] keys) {
    for (int i = 1; i < order.length; i++) {
      int bucket = order[i];
      int place = i;
      for (; place > 0 && keys[order[place - 1]] > keys[bucket]; place--) {
        order[place] = order[place - 1];
      }
      order[place] = bucket;
    }
  }

  private synchronized void reset() {
    for (int b = 0; b < missing.length; b++) {
      missing[b] = buckets.get(b).endParameter - buckets.get(b).firstParameter;
    }
    Arrays.fill(filledAt, NEVER);
    filled = 0;
    released = 0;
    started = 0;
    finished = 0;
    takenOver = false;
  }
}
