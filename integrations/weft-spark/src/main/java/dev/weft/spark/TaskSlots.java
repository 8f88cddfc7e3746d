package dev.weft.spark;

import java.lang.System.Logger.Level;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.BarrierJobUnsupportedRDDChainException;

/**
 * Waits on the driver for as long as the cluster has a task slot for every rank. Left alone, Spark
 * would wait ten minutes for missing slots at first, and for ever when it retries a stage.
 */
final class TaskSlots {
  private static final String TIMEOUT = "spark.weft.slotTimeout";
  private static final long POLL_MILLIS = 100;

  /** Executors usually start within this time. */
  private static final long QUIET_MILLIS = 20_000;

  private final SparkContext spark;
  private final ResourceProfile profile;
  private final int ranks;
  private final long timeoutMillis;
  private long lastEnough = System.nanoTime();
  private boolean warned;

  TaskSlots(RDD<?> rows, int ranks) {
    this.ranks = ranks;
    spark = rows.context();
    ResourceProfile own = rows.getResourceProfile();
    profile = own == null ? spark.resourceProfileManager().defaultResourceProfile() : own;
    SparkConf conf = spark.getConf();
    timeoutMillis = TimeUnit.SECONDS.toMillis(conf.getTimeAsSeconds(TIMEOUT, "2min"));
    if (!spark.isLocal() && conf.getBoolean("spark.dynamicAllocation.enabled", false)) {
      throw new IllegalStateException(
          "Spark cannot run all ranks at once under dynamic allocation; pass --conf"
              + " spark.dynamicAllocation.enabled=false and ask for a fixed number of executors");
    }
  }

  /** Returns the number of slots, once there are enough. */
  int awaitEnough() {
    try {
      while (true) {
        int slots = count();
        if (slots >= ranks) {
          return slots;
        }
        Thread.sleep(POLL_MILLIS);
      }
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  /** Returns the job's result, or else leaves none of its tasks running. */
  <V> V await(Future<V> job) {
    try {
      while (true) {
        try {
          return job.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
        } catch (TimeoutException running) {
          count();
        }
      }
    } catch (ExecutionException e) {
      throw explain(e.getCause() == null ? e : e.getCause());
    } catch (InterruptedException e) {
      throw interrupted(e);
    } finally {
      job.cancel(true);
    }
  }

  /** Throws if there have been too few slots for too long. */
  private int count() {
    if (spark.isStopped()) {
      throw new IllegalStateException("the SparkContext has been stopped; its log says why");
    }
    int slots = spark.maxNumConcurrentTasks(profile);
    if (slots >= ranks) {
      lastEnough = System.nanoTime();
      warned = false;
      return slots;
    }
    long waited = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastEnough);
    if (spark.isLocal() || waited >= timeoutMillis) {
      throw new IllegalStateException(shortage(slots, waited));
    }
    if (waited >= QUIET_MILLIS && !warned) {
      warned = true;
      System.getLogger("dev.weft").log(Level.WARNING, "Still waiting: " + shortage(slots, waited));
    }
    return slots;
  }

  private String shortage(int slots, long waitedMillis) {
    String remedy =
        spark.isLocal()
            ? "use a master with more cores, such as local[%d]".formatted(ranks)
            : "ask for more executors or cores, raise %s if they are slow to start (%d s have passed)"
                .formatted(TIMEOUT, waitedMillis / 1000);
    return "the ranks run at once and each needs a task slot, but the data has %d partitions and Spark has slots for %d; %s%s"
        .formatted(
            ranks,
            slots,
            remedy,
            slots == 0 ? "" : ", or call repartition(" + slots + ") on the data");
  }

  private RuntimeException explain(Throwable failure) {
    if (failure instanceof BarrierJobUnsupportedRDDChainException) {
      return new IllegalArgumentException(
          ("Spark cannot run the partitions of a union, a coalesce or the like all at once; call"
                  + " repartition(%d) on the data")
              .formatted(ranks),
          failure);
    }
    return new IllegalStateException(failure.getMessage(), failure);
  }

  private static IllegalStateException interrupted(InterruptedException e) {
    Thread.currentThread().interrupt();
    return new IllegalStateException("interrupted while waiting for the ranks", e);
  }
}
