package dev.weft.examples.spark;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.spark.SparkRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.storage.StorageLevel;

/**
 * Times two ways to give every executor the sum of all executors' 64 MiB vectors: Weft's
 * all-reduce, and Spark's treeAggregate followed by a broadcast. Each gets a warm-up round, and is
 * checked.
 */
public final class Aggregate {
  private static final int FLOATS = 16 << 20;

  private Aggregate() {}

  public static void main(String[] args) {
    int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 2;
    int rounds = args.length > 1 ? Integer.parseInt(args[1]) : 3;
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("weft-sum"))) {
      JavaRDD<Integer> executors =
          spark.parallelize(IntStream.range(0, ranks).boxed().toList(), ranks);
      double weft = SparkRanks.of(executors).run((world, _) -> timeWeft(world, rounds)).getFirst();
      double tree = timeSpark(spark, executors, rounds);
      System.out.printf(
          Locale.ROOT,
          "Weft %.1f ms, treeAggregate and broadcast %.1f ms, ratio %.1f%n",
          weft,
          tree,
          tree / weft);
    }
  }

  private static double timeWeft(Group world, int rounds) {
    double[] millis = new double[1 + rounds];
    try (Arena arena = world.newArena()) {
      MemorySegment data = arena.allocate(JAVA_FLOAT, FLOATS);
      float[] mine = vector(world.rank());
      for (int round = 0; round < millis.length; round++) {
        data.copyFrom(MemorySegment.ofArray(mine));
        world.barrier();
        long start = System.nanoTime();
        world.allReduce(data, DType.F32, ReduceOp.SUM);
        millis[round] = world.allReduce((System.nanoTime() - start) / 1e6, ReduceOp.MAX);
      }
      check(data.toArray(JAVA_FLOAT), world.size(), 1);
    }
    return medianAfterWarmUp(millis);
  }

  private static double timeSpark(JavaSparkContext spark, JavaRDD<Integer> executors, int rounds) {
    int ranks = executors.getNumPartitions();
    JavaRDD<float[]> vectors = executors.map(Aggregate::vector).persist(StorageLevel.MEMORY_ONLY());
    double[] millis = new double[1 + rounds];
    for (int round = 0; round < millis.length; round++) {
      long start = System.nanoTime();
      float[] sum = vectors.treeAggregate(new float[0], Aggregate::add, Aggregate::add);
      Broadcast<float[]> shared = spark.broadcast(sum);
      executors.foreach(rank -> check(shared.value(), ranks, 4096));
      millis[round] = (System.nanoTime() - start) / 1e6;
      shared.destroy(true);
    }
    return medianAfterWarmUp(millis);
  }

  /** The empty vector is the zero, so that Spark does not ship 64 MiB of zeros with every task. */
  private static float[] add(float[] sum, float[] more) {
    if (sum.length == 0) {
      return more.clone();
    }
    for (int i = 0; i < more.length; i++) {
      sum[i] += more[i];
    }
    return sum;
  }

  private static float[] vector(int rank) {
    float[] values = new float[FLOATS];
    for (int i = 0; i < FLOATS; i++) {
      values[i] = rank + pattern(i);
    }
    return values;
  }

  /** Scattered whole numbers, which add exactly in any order. */
  private static int pattern(int index) {
    return (index * 0x9e37_79b1) >>> 15;
  }

  private static void check(float[] sum, int ranks, int stride) {
    for (int i = 0; i < FLOATS; i += stride) {
      int expected = ranks * (ranks - 1) / 2 + ranks * pattern(i);
      if ((int) sum[i] != expected) {
        throw new IllegalStateException("element " + i + " is " + sum[i] + ", not " + expected);
      }
    }
  }

  private static double medianAfterWarmUp(double[] millis) {
    Arrays.sort(millis, 1, millis.length);
    return millis[1 + (millis.length - 1) / 2];
  }
}
