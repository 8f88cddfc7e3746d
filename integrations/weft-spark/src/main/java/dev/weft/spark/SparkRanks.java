package dev.weft.spark;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDDLike;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.reflect.ClassTag;

/**
 * A job whose ranks are the partitions of an RDD or a Dataset. Spark runs all of them at once, so
 * the cluster needs a task slot for each. Instances are immutable, and each run is a new job.
 *
 * <pre>{@code
 * List<float[]> weights = SparkRanks.of(examples.repartition(8)).run((world, rows) -> train(world, rows));
 * }</pre>
 *
 * @param <T> the type of the rows
 */
public final class SparkRanks<T> {
  private final RDD<T> rows;
  private final Map<String, String> settings;

  private SparkRanks(RDD<T> rows, Map<String, String> settings) {
    this.rows = rows;
    this.settings = Map.copyOf(settings);
  }

  /**
   * Describes a job on a Scala RDD.
   *
   * @param <T> the type of the rows
   * @param rows has a partition for each rank
   * @return the job
   * @throws IllegalStateException if the driver's JDK is too old
   */
  public static <T> SparkRanks<T> of(RDD<T> rows) {
    JdkCheck.checkDriver();
    return new SparkRanks<>(required(rows, "the RDD"), Map.of());
  }

  /**
   * Describes a job on a Java RDD.
   *
   * @param <T> the type of the rows
   * @param rows has a partition for each rank
   * @return the job
   * @throws IllegalStateException if the driver's JDK is too old
   */
  public static <T> SparkRanks<T> of(JavaRDDLike<T, ?> rows) {
    return of(required(rows, "the RDD").rdd());
  }

  /**
   * Describes a job on a Dataset. It has a name of its own, so that programs on RDDs compile
   * without Spark SQL.
   *
   * @param <T> the type of the rows
   * @param rows has a partition for each rank
   * @return the job
   * @throws IllegalStateException if the driver's JDK is too old
   */
  public static <T> SparkRanks<T> ofDataset(Dataset<T> rows) {
    return of(required(rows, "the Dataset").rdd());
  }

  /**
   * Changes a setting of every rank. It wins over the executors' environment.
   *
   * @param variable a name such as {@code WEFT_TIMEOUT}
   * @param value the text that the variable would hold
   * @return the changed job
   */
  public SparkRanks<T> set(String variable, String value) {
    Map<String, String> changed = new HashMap<>(settings);
    changed.put(required(variable, "the variable's name"), required(value, variable));
    return new SparkRanks<>(rows, changed);
  }

  /**
   * Runs the function on every partition, and waits for all of them. If a rank throws or its
   * executor is lost, Spark starts all ranks again in a new group, for up to {@code
   * spark.stage.maxConsecutiveAttempts} attempts.
   *
   * @param <R> the type of the results
   * @param function what every rank does
   * @return the results, in rank order
   * @throws IllegalArgumentException if the rows have no partitions, or come from an operation such
   *     as {@code union} or {@code coalesce} that Spark cannot run on all partitions at once
   * @throws IllegalStateException if the cluster has too few slots or too old a JDK, or if the last
   *     attempt failed; Spark's exception is then the cause
   */
  public <R extends @Nullable Object> List<R> run(RankFunction<T, R> function) {
    required(function, "the function");
    int ranks = rows.getNumPartitions();
    if (ranks == 0) {
      throw new IllegalArgumentException(
          "the data has no partitions, so there are no ranks; call repartition(RANKS) on it");
    }
    TaskSlots slots = new TaskSlots(rows, ranks);
    JdkCheck.checkExecutors(rows.context(), slots);
    RDD<Tuple2<Integer, R>> results =
        rows.barrier()
            .mapPartitions(new RankTask<>(function, settings), false, ClassTag.apply(Tuple2.class));
    // Spark retries a barrier stage only if a shuffle follows it. This one keeps the ranks' order.
    JavaPairRDD<Integer, R> shuffled =
        JavaPairRDD.fromJavaRDD(results.toJavaRDD()).partitionBy(new HashPartitioner(ranks));
    return new ArrayList<>(slots.await(shuffled.values().collectAsync()));
  }

  private static <V> V required(@Nullable V value, String what) {
    if (value == null) {
      throw new IllegalArgumentException(what + " is null");
    }
    return value;
  }
}
